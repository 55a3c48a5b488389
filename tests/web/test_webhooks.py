import base64
import json
import logging
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sqlalchemy import update
from standardwebhooks import Webhook

from examples.zammad_relay import make_relay
from langlane.errors import InputError
from langlane.storage.api_keys import Right
from langlane.storage.schema import access_tables
from langlane.workers.services.webhooks import WebhookSender
from tests.samples import LABELS, numbered
from tests.servers import free_port, wait_until
from tests.web.conftest import http, sign_in, start_server


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def receiver(port, status=200):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            requests.append((self.path, body, dict(self.headers)))
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with running(ThreadingHTTPServer(("127.0.0.1", port), Handler)):
        yield requests


def test_every_result_is_delivered_though_the_receiver_was_down_and_the_sender_killed(site, client):
    client.init(LABELS, "R0")
    port = free_port()
    secret = site.run("webhooks", "add", f"http://127.0.0.1:{port}/hook").stdout.strip()
    client.enqueue(numbered(300))
    sender = site.start("worker", "all", stand_ins=True)
    wait_until(lambda: client.webhooks.states()[0].failures)
    sender.kill()
    assert "ConnectError" in site.run("webhooks", "list").stdout
    site.run("webhooks", "retry", site.json("webhooks", "list")[0]["id"])

    with receiver(port) as requests:
        site.start("worker", "all", stand_ins=True)
        wait_until(lambda: len({headers["webhook-id"] for *_, headers in requests}) == 300)

    events = [Webhook(secret).verify(body, headers) for _, body, headers in requests]
    assert {event["data"]["id"] for event in events} == {row["id"] for row in numbered(300)}


def test_a_redirect_is_a_failure_and_is_not_followed(api):
    port = free_port()
    with receiver(port, status=307) as requests:
        api.post("/v1/webhooks", json={"url": f"http://127.0.0.1:{port}/hook"})
        api.post("/v1/classify", json={"messages": [{"id": "a", "text": "login"}]})

        [failure] = wait_until(lambda: api.get("/v1/webhooks").json()[0]["failures"])

    assert (failure["id"], failure["error"]) == ("a", "HTTP 307")
    assert {path for path, *_ in requests} == {"/hook"}


@pytest.mark.parametrize(
    "url", ["", "file:///tmp/x", "http://", "http://[", "http://127.0.0.1:x", "http://127.0.0.1/\0"]
)
def test_a_bad_url_is_refused(embedded, url):
    with embedded.client() as client:
        client.init(LABELS, "R0")

        with pytest.raises(InputError, match="must look like"):
            client.webhooks.add(url)


SECRETS = ("Zebra", "Quartz", "Walrus", "T0KEN", "Falcon")


def secret_url(port):
    return f"http://hook:Zebra%2FQuartz@Walrus@127.0.0.1:{port}/services/T0KEN?key=Falcon"


def test_a_webhooks_secrets_are_sent_to_its_receiver_and_shown_nowhere(embedded):
    with embedded.client() as client:
        client.init(LABELS, "R0")
        observers_key = client.keys.create("observer", [Right.OBSERVE])
    port, address = free_port(), start_server(embedded)[1]
    with http(address) as api, receiver(port, status=500) as requests:
        shown = [api.post("/v1/webhooks", json={"url": secret_url(port)}).text]
        api.post("/v1/classify", json={"messages": [{"id": "a", "text": "login"}]})
        wait_until(lambda: api.get("/v1/webhooks").json()[0]["failures"])
        shown.append(api.get("/v1/webhooks").text)
    with http(address, key=None) as admin, http(address, key=None) as observer:
        sign_in(admin)
        sign_in(observer, observers_key)
        shown.append(admin.get("/queues").text)
        assert f":{port}" not in observer.get("/queues").text
    shown.append(embedded.run("webhooks", "list").stdout)
    shown.append(embedded.run("webhooks", "list", "--json").stdout)

    assert all(f"http://127.0.0.1:{port}/services/" in each for each in shown)
    everything = "".join(shown) + (embedded.folder / "background.log").read_text()
    assert [secret for secret in SECRETS if secret in everything] == []
    path, _, headers = requests[0]
    assert path == "/services/T0KEN?key=Falcon"
    [authorization] = [value for name, value in headers.items() if name.lower() == "authorization"]
    assert base64.b64decode(authorization.removeprefix("Basic ")) == b"hook:Zebra/Quartz@Walrus"


def send_one_result(client, url):
    """The URL is stored unchecked, as a database from an earlier release may have it."""
    client.init(LABELS, "R0")
    database = client.deployment.database
    client.webhooks.add("http://127.0.0.1/replaced")
    with database.write() as connection:
        connection.execute(update(access_tables.webhooks).values(url=url))
    client.enqueue(numbered(1))
    client.work(["router", "direct"], drain=True)
    sender = WebhookSender(client.deployment)
    wait_until(lambda: not sender.step())
    return client.webhooks.states()[0]


def test_a_programs_own_logging_gets_no_webhook_secret(embedded, caplog):
    port = free_port()
    with embedded.client() as client, receiver(port) as requests, caplog.at_level(logging.DEBUG):
        send_one_result(client, secret_url(port))

    assert len(requests) == 1
    assert [secret for secret in SECRETS if secret in caplog.text] == []


def test_a_stored_webhook_is_not_sent_to_a_piece_of_its_password(embedded):
    port = free_port()
    with embedded.client() as client, receiver(port) as requests:
        state = send_one_result(client, f"http://hook:Zebra@127.0.0.1:{port}/Quartz@localhost/")

    assert requests == []
    assert "Percent-encode" in state.failures[0].error
    assert not any(piece in state.model_dump_json() for piece in ("Zebra", "127.0", "Quartz"))


def test_a_stored_webhook_with_an_address_in_its_query_is_still_sent(embedded):
    port = free_port()
    with embedded.client() as client, receiver(port) as requests:
        send_one_result(client, f"http://127.0.0.1:{port}/hook?to=desk@example.org")

    assert [path for path, *_ in requests] == ["/hook?to=desk@example.org"]


@pytest.mark.parametrize(
    "password", ["Zebra/Quartz", "Zebra@Quartz#Walrus", "123?Zebra", "Zebra Quartz"]
)
def test_a_webhook_with_an_unclear_password_is_refused(embedded, password):
    with embedded.client() as client:
        client.init(LABELS, "R0")

    # As a shell splits it when it is not quoted.
    words = f"http://hook:{password}@127.0.0.1/hook".split()
    error = embedded.run("webhooks", "add", *words, expect=2).stderr

    assert "Percent-encode" in error
    assert [secret for secret in SECRETS if secret in error] == []


def test_the_zammad_example_tags_the_ticket(embedded):
    with embedded.client() as client:
        client.init(LABELS, "R0")
    zammad_port, relay_port = free_port(), free_port()
    with http(start_server(embedded)[1]) as api, receiver(zammad_port, status=201) as requests:
        secret = api.post("/v1/webhooks", json={"url": f"http://127.0.0.1:{relay_port}"}).json()[
            "secret"
        ]
        with running(make_relay(relay_port, secret, f"http://127.0.0.1:{zammad_port}", "token")):
            api.post(
                "/v1/messages",
                json={"messages": [{"id": "81", "text": "login fails\nPlease help"}]},
            )

            [(path, body, _)] = wait_until(lambda: requests)

    assert (path, json.loads(body)) == (
        "/api/v1/tags/add",
        {"item": "login", "object": "Ticket", "o_id": 81},
    )

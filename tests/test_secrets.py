"""Passwords go only to a server that proved who it is, and are never shown."""

import json
import socket
import traceback
from contextlib import closing
from urllib.parse import quote

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from langlane.client.doctor import diagnose
from langlane.errors import ConfigError, LanglaneError, ServerError
from langlane.queues.broker import Broker
from langlane.queues.streams import open_stream
from langlane.settings import load_settings
from langlane.storage.database import Database
from tests import servers
from tests.conftest import installed, require
from tests.samples import LABELS
from tests.servers import free_port, wait_until

PIECES = ("Zebra", "Quartz", "Walrus", "60606")
# Each has one reading in a URL, even when it is not encoded.
CLEAR = [f"Zebra{sign}Quartz" for sign in "/#@?:% [];&+"] + ["60606/Zebra", "[Zebra]", "/Zebra"]
UNCLEAR = ["Zebra@Quartz/Walrus", "Zebra@Quartz#Walrus", "60606?Zebra=Quartz", "Zebra%abQuartz"]


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    require(servers.Certificates.program, "OpenSSL")
    return servers.Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def tls_redis(certificates):
    require(servers.Redis.program, "Redis")
    with servers.TlsRedis(certificates) as server:
        yield server


@pytest.fixture(scope="module")
def tls_rabbitmq(certificates):
    require(servers.RabbitMQ.program, "RabbitMQ")
    with servers.TlsRabbitMQ(certificates) as server:
        yield server


def connect(setting, url):
    settings = load_settings(**{setting: url})
    if setting == "database_url":
        with closing(Database(settings)) as database, database.read():
            pass
    elif setting == "broker_url":
        with closing(Broker(settings.broker_url)) as broker:
            broker.check()
    else:
        with closing(open_stream(settings.ingest_url, "rows")) as stream:
            stream.depth()


def failure(setting, url, kind=LanglaneError):
    """The error's message, once its whole traceback is seen to hold no piece of a password."""
    with pytest.raises(kind) as caught:
        connect(setting, url)
    printed = "".join(traceback.format_exception(caught.value, limit=0))
    assert_no_piece(printed)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def assert_no_piece(text):
    assert [piece for piece in PIECES if piece.lower() in text.lower()] == []


@pytest.fixture
def only_port(monkeypatch):
    """Call it with a test's port on loopback. A try at any other address fails the test."""
    resolve, allowed, strays = socket.getaddrinfo, [], []

    def guarded(host, port, *more, **options):
        if f"{host}:{port}" not in allowed:
            strays.append((host, port))
            raise socket.gaierror("not the test's server")
        return resolve(host, port, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield lambda port: allowed.append(f"127.0.0.1:{port}")
    assert strays == []


@pytest.mark.parametrize("setting", ["broker_url", "ingest_url"])
@pytest.mark.parametrize(("host", "is_trusted"), [("localhost", False), ("127.0.0.1", True)])
def test_redis_gets_no_password_unless_its_certificate_is_trusted_and_names_it(
    tls_redis, certificates, monkeypatch, setting, host, is_trusted
):
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca))
    with tls_redis.client() as admin:
        admin.acl_log_reset()

        error = failure(setting, tls_redis.tls_url(host, "nobody:Zebra"), ServerError)

        # Redis logs each wrong password that it gets.
        assert admin.acl_log() == []
    assert "certificate was refused" in error
    assert "ssl_ca_certs=" in error


def test_rabbitmq_is_refused_unless_its_certificate_is_trusted_and_names_it(
    tls_rabbitmq, certificates, monkeypatch
):
    unknown_ca = failure("ingest_url", tls_rabbitmq.tls_url("localhost"))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca))
    other_name = failure("ingest_url", tls_rabbitmq.tls_url("127.0.0.1"))

    assert "certificate was refused" in unknown_ca
    assert "not valid for '127.0.0.1'" in other_name
    connect("ingest_url", tls_rabbitmq.tls_url("localhost"))


@pytest.mark.parametrize("name", ["tls_redis", "tls_rabbitmq"])
def test_only_an_explicit_option_turns_a_check_off(request, certificates, name):
    url = request.getfixturevalue(name).tls_url("127.0.0.1")

    assert "refused" in failure("ingest_url", f"{url}?ssl_ca_certs={certificates.ca}")
    assert "refused" in failure("ingest_url", f"{url}?ssl_check_hostname=false")
    assert "PEM file" in failure("ingest_url", f"{url}?ssl_ca_certs=missing.pem")
    assert "only these TLS options" in failure("ingest_url", f"{url}?ssl=true")
    connect("ingest_url", f"{url}?ssl_ca_certs={certificates.ca}&ssl_check_hostname=false")
    connect("ingest_url", f"{url}?ssl_cert_reqs=none")


def test_a_consumer_checks_the_certificate_too(tls_redis):
    app = Broker(tls_redis.tls_url("localhost")).new_app()

    with app.connection_for_read() as connection, pytest.raises(Exception, match="verify failed"):
        connection.ensure_connection(max_retries=0)


@pytest.mark.parametrize("name", ["tls_redis", "tls_rabbitmq"])
def test_rows_become_results_over_tls_with_a_private_ca(
    request, embedded, tls_redis, certificates, name
):
    server, ca = request.getfixturevalue(name), f"?ssl_ca_certs={certificates.ca}"
    embedded.variables |= {
        "LANGLANE_BROKER_URL": tls_redis.tls_url("localhost") + ca,
        "LANGLANE_INGEST_URL": server.tls_url("localhost") + ca,
        "LANGLANE_RESULTS_QUEUE": "labels",
    }
    with embedded.client() as client:
        client.init(LABELS, "R0")
    server.push("langlane.ingest", [b'{"id": "a", "text": "login"}'])

    embedded.start("worker", "all", stand_ins=True)

    [result] = wait_until(lambda: server.pop_all("labels"))
    assert json.loads(result)["id"] == "a"
    wait_until(
        lambda: Broker(embedded.variables["LANGLANE_BROKER_URL"]).new_app().control.ping(limit=1)
    )


def test_doctor_reports_a_refused_certificate_and_accepts_a_private_ca(
    embedded, tls_redis, certificates
):
    def details(url):
        with embedded.client(broker_url=url, ingest_url=url) as client:
            return [finding.detail for finding in diagnose(client.deployment)]

    refused = details(tls_redis.tls_url("localhost"))
    accepted = details(f"{tls_redis.tls_url('localhost')}?ssl_ca_certs={certificates.ca}")

    assert sum("certificate was refused" in detail for detail in refused) == 2
    assert sum(detail.endswith(" answers.") for detail in accepted) == 2


@pytest.mark.parametrize("password", CLEAR + UNCLEAR)
@pytest.mark.parametrize(
    ("setting", "scheme"),
    [
        ("database_url", "postgresql"),
        ("broker_url", "redis"),
        ("ingest_url", "rediss"),
        ("ingest_url", "amqp"),
    ],
)
def test_no_piece_of_a_password_is_shown_or_taken_for_the_host(
    only_port, setting, scheme, password
):
    port = free_port()
    only_port(port)

    error = failure(setting, f"{scheme}://user:{password}@127.0.0.1:{port}/0")

    assert (f"127.0.0.1:{port}" if password in CLEAR else "Percent-encode") in error


@pytest.mark.parametrize(
    "url",
    [
        "{}://127.0.0.1:PORT/0?password=Zebra",
        "{}://127.0.0.1:PORT/0?password=Zebra@Quartz",
        "{}://127.0.0.1:PORT/0?password=Zebra#Quartz/Walrus",
        "{}://127.0.0.1:PORT/0?password=Zebra&Quartz",
        "{}://127.0.0.1:PORT/0?password=Zebra&Quartz=Walrus",
        "{}://user:Zebra",
        "{}://Zebra/Quartz@127.0.0.1:PORT/0",
        "{}:user:Zebra@127.0.0.1:PORT/0",
        "{}x://user:Zebra@127.0.0.1:PORT/0",
        "host=127.0.0.1 password=Zebra",
    ],
)
@pytest.mark.parametrize(
    ("setting", "scheme"),
    [("database_url", "postgresql"), ("broker_url", "redis"), ("ingest_url", "amqp")],
)
def test_a_password_in_an_option_or_a_broken_url_is_not_shown(only_port, setting, scheme, url):
    port = free_port()
    only_port(port)

    failure(setting, url.format(scheme).replace("PORT", str(port)))


def test_redis_accepts_each_password_as_written_or_encoded(embedded, redis_server, only_port):
    only_port(redis_server.port)
    address = f"127.0.0.1:{redis_server.port}/0"
    for password in CLEAR + UNCLEAR:
        with redis_server.client() as admin:
            admin.execute_command(
                "ACL", "SETUSER", "desk", "reset", "on", f">{password}", "+@all", "~*", "&*"
            )
        encoded = quote(password, safe="")
        urls = [
            f"redis://desk:{password if password in CLEAR else encoded}@{address}",
            f"redis://{address}?username=desk&password={encoded}",
        ]
        for url in urls:
            with embedded.client(broker_url=url, ingest_url=url) as client:
                details = [finding.detail for finding in diagnose(client.deployment)]

            assert sum(detail.endswith(" answers.") for detail in details) == 2
            assert_no_piece(" ".join(details))


def test_postgresql_accepts_each_password_as_written_or_encoded(only_port):
    server = installed(servers.PostgreSQL)
    only_port(server.port)
    (server.folder / "data" / "pg_hba.conf").write_text(
        "host all langlane 127.0.0.1/32 trust\nhost all desk 127.0.0.1/32 scram-sha-256\n"
    )
    address = f"127.0.0.1:{server.port}/postgres"
    with server, psycopg.connect(server.url(), autocommit=True) as admin:
        admin.execute("CREATE ROLE desk LOGIN")
        for password in CLEAR + UNCLEAR:
            admin.execute(f"ALTER ROLE desk PASSWORD '{password}'")
            encoded = quote(password, safe="")
            written = password if password in CLEAR else encoded

            connect("database_url", f"postgresql://desk:{written}@{address}")
            connect("database_url", f"postgresql://desk@{address}?password={encoded}")
        wrong = failure("database_url", f"postgresql://desk:Walrus@{address}")

    assert "authentication failed" in wrong


def test_a_password_that_redis_repeats_is_not_shown():
    class WithoutPasswords(servers.Redis):
        def command(self):
            hidden = ["--rename-command", "AUTH", "", "--rename-command", "HELLO", ""]
            return [*super().command(), *hidden]

        def ping(self):
            with socket.create_connection(("127.0.0.1", self.port)):
                return True

    with installed(WithoutPasswords) as server:
        error = failure("broker_url", f"redis://:{'Zebra' * 40}@127.0.0.1:{server.port}")

    assert "unknown command" in error


@given(st.text("ab1/#@?:%&=;[] +\\\n", min_size=1, max_size=8))
def test_any_password_is_refused_or_leaves_the_host_alone(password):
    try:
        url = load_settings(broker_url=f"redis://user:{password}@host:1/0").broker_url
    except ConfigError:
        url = load_settings(
            broker_url=f"redis://user:{quote(password, safe='')}@host:1/0"
        ).broker_url

    connection = Broker(url).new_app().connection_for_write()

    assert (connection.hostname, connection.port) == ("host", 1)


@pytest.mark.parametrize(
    ("command", "code"),
    [("doctor", 1), ("worker all", 2), ("worker direct --drain", 0), ("enqueue -", 0)],
)
def test_commands_print_no_piece_of_a_password(embedded, command, code):
    with embedded.client() as client:
        client.init(LABELS, "R0")
    url = f"redis://:Zebra/Quartz#Walrus@127.0.0.1:{free_port()}/0"
    embedded.write("langlane.toml", f'broker_url = "{url}"\ningest_url = "{url}"\n')

    done = embedded.run(*command.split(), stdin="login", stand_ins=True, expect=code)

    assert "Cannot use the broker" in done.stdout + done.stderr
    assert_no_piece(done.stdout + done.stderr)


@pytest.mark.parametrize(
    "line",
    [
        'broker_url = "redis://:Zebra\\Quartz@host"',
        'broker_url = "redis://:Zebra"Quartz@host"',
        'broker_url = {"redis://:Zebra@host" = 1, "redis://:Zebra@host" = 2}',
        '["redis://:Zebra@host"]\n["redis://:Zebra@host"]',
    ],
)
def test_a_broken_settings_file_is_not_quoted(embedded, line):
    embedded.write("langlane.toml", f"threads = 1\n{line}\n")

    assert "(at line " in failure("broker_url", None, ConfigError)

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from langlane.storage.api_keys import Right
from tests.conftest import require
from tests.samples import LABELS
from tests.servers import wait_until
from tests.sites import LANGLANE, ROOT
from tests.web.conftest import KEY, http, sign_in, start_server

RIGHTS = {
    "POST /v1/messages": "submit",
    "POST /v1/classify": "submit",
    "GET /v1/messages/{id}": "submit",
    "GET /v1/results": "submit",
    "POST /v1/feedback": "review",
    "POST /v1/audits": "review",
    "GET /v1/status": "observe",
    "GET /v1/policies": "observe",
    "GET /v1/policies/{id}": "observe",
    "GET /metrics": "observe",
}
PAGE_RIGHTS = {
    "GET /queues": "observe",
    "GET /languages": "observe",
    "GET /policies": "observe",
    "GET /review": "review",
    "POST /review": "review",
    "GET /messages": "submit",
    "POST /messages": "submit",
    "GET /message": "submit",
    **{f"GET /policies/{step}": "admin" for step in ("freeze", "activate", "rollback")},
    **{f"POST /policies/{step}": "admin" for step in ("freeze", "activate", "rollback")},
    "POST /webhooks/x/retry": "admin",
}


def classify(api, *rows):
    return api.post("/v1/classify", json={"messages": rows}).json()["results"]


def test_a_message_goes_in_comes_back_takes_a_label_and_is_erased(api):
    results = classify(api, {"id": "a/1", "text": "login now", "team": 7}, {"text": " "}, "bug \0")

    assert [(r["status"], r["label"]) for r in results] == [
        ("done", "login"),
        ("rejected", None),
        ("done", "bug"),
    ]
    assert api.get("/v1/messages/a/1").json() == results[0]
    assert results[0]["input"]["team"] == 7
    assert "another text" in classify(api, {"id": "a/1", "text": "bug"})[0]["error"]
    given = api.post(
        "/v1/feedback", json={"labels": [{"id": "a/1", "label": "BUG"}, {"id": "b"}]}
    ).json()
    assert (given["recorded"], given["rejected"][0]["row"]) == (1, 2)
    assert api.get("/v1/status").json()["messages"]["done"] == 2
    assert [
        api.delete("/v1/messages/a/1").status_code,
        api.get("/v1/messages/a/1").status_code,
    ] == [204, 404]
    assert api.get("/v1/status", params={"task": "other"}).status_code == 404


def test_a_cursor_misses_no_result_of_many_clients(api):
    def send(n):
        rows = [
            {"id": f"{n}-{row}", "text": f"login {n}"} for row in range(100 if n % 50 == 0 else 1)
        ]
        return api.post("/v1/messages", json={"messages": rows}).json()["ids"]

    seen, cursor = [], 0

    def read_on():
        nonlocal cursor
        page = api.get("/v1/results", params={"after": cursor, "limit": 70}).json()
        seen.extend(result["id"] for result in page["results"])
        cursor = page["cursor"]
        return len(seen) >= 596

    with ThreadPoolExecutor(16) as clients:
        sent = clients.map(send, range(200))
        wait_until(read_on)

    assert sorted(seen) == sorted(id_ for ids in sent for id_ in ids)


def test_every_data_route_needs_a_key_with_its_right(embedded):
    with embedded.client() as client:
        client.init(LABELS, "R0")
        keys = {right: client.keys.create(right, [right]) for right in Right}
    _, url = start_server(embedded)
    with http(url, None) as nobody:
        paths = nobody.get("/openapi.json").json()["paths"]
        routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]} - {
            "GET /healthz"
        }
        assert nobody.get("/healthz").json() == {"status": "ok"}
        assert {nobody.request(*route.split()).status_code for route in routes} == {401}
        assert {nobody.request(*route.split()).headers["location"] for route in PAGE_RIGHTS} == {
            "/sign-in"
        }
    for right in (Right.SUBMIT, Right.REVIEW, Right.OBSERVE):
        with http(url, keys[right]) as holder, http(url, None) as browser:
            refused = {
                route
                for route in routes
                if holder.request(*route.split(), json={}).status_code == 403
            }
            assert refused == {route for route in routes if RIGHTS.get(route) != right}
            form = {"csrf": sign_in(browser, keys[right])}
            refused = {
                route
                for route in PAGE_RIGHTS
                if browser.request(*route.split(), data=form).status_code == 403
            }
            assert refused == {route for route, needed in PAGE_RIGHTS.items() if needed != right}
    with http(url, None) as browser:
        sign_in(browser, keys[Right.ADMIN])
        assert (
            browser.post("/messages", data={"text": "login", "csrf": "forged"}).status_code == 403
        )
        assert browser.get("/v1/status").status_code == 401
        embedded.run("keys", "revoke", "admin")
        wait_until(lambda: browser.get("/queues").status_code == 303)
    assert not any(
        keys[Right.SUBMIT].encode() in file.read_bytes()
        for file in embedded.folder.glob(".langlane/*")
    )


def test_the_first_start_makes_a_key_and_a_signal_ends_the_server(embedded):
    process, url = start_server(embedded, LANGLANE_API_KEY="", LANGLANE_LOG_FORMAT="json")
    log = embedded.folder / "background.log"
    with http(url, re.search(r"ll_\S+", log.read_text())[0]) as api:
        assert "langlane init" in api.get("/v1/status").json()["detail"]
    wait_until(lambda: '"level": "info"' in log.read_text())

    process.terminate()

    assert process.wait() == 0


def test_limits_answer_413_and_429(embedded):
    with embedded.client() as client:
        client.init(LABELS, "R0")
    with http(start_server(embedded, LANGLANE_MAX_BACKLOG="100")[1]) as api:
        assert api.post("/v1/messages", json={"messages": ["a"] * 1001}).status_code == 413
        chunked = api.post("/v1/messages", content=iter([b" " * 1_000_000] * 17))
        assert (chunked.status_code, "16,000,000" in chunked.json()["detail"]) == (413, True)
        assert api.post("/v1/messages", json={"messages": ["a"] * 101}).status_code == 429
        deep = api.post(
            "/v1/messages", content=b"[" * 100_000, headers={"content-type": "application/json"}
        )
        assert deep.status_code == 400
    with http(start_server(embedded, LANGLANE_RATE_LIMIT="0.01")[1]) as api:
        assert [api.get("/v1/status").status_code for _ in range(2)] == [200, 429]


def test_promtool_accepts_the_metrics_and_the_rules(api, site):
    promtool = require(shutil.which("promtool"), "promtool")
    classify(api, "login", "bug")
    metrics = api.get("/metrics").text

    subprocess.run([promtool, "check", "metrics"], input=metrics, text=True, check=True)
    subprocess.run([promtool, "check", "rules", ROOT / "examples" / "alerts.yml"], check=True)
    assert 'langlane_lane_latency_seconds_count{lane="direct"} 2.0' in metrics
    has_redis = "LANGLANE_BROKER_URL" in site.variables
    assert ("\nlanglane_redis_up 1.0" in metrics) == has_redis
    for name in ("alerts.yml", "grafana.json"):
        used = re.findall(r"langlane_(?!redis_up)\w+", (ROOT / "examples" / name).read_text())
        assert [each for each in used if f"\n{each}{{" not in metrics] == []


@pytest.mark.parametrize("site", ["distributed"], indirect=True)
def test_schemathesis_finds_no_server_error(api, site):
    # Generated URLs must never become webhooks: the server would go on to call them.
    options = [
        "--checks=not_a_server_error",
        "--max-examples=15",
        "--seed=1",
        "--phases=coverage,fuzzing",
    ]
    options += ["--exclude-name=POST /v1/webhooks", f"--header=Authorization: Bearer {KEY}"]
    program = LANGLANE.with_name("schemathesis")

    subprocess.run(
        [program, "run", f"{api.base_url}/openapi.json", *options], check=True, cwd=site.folder
    )

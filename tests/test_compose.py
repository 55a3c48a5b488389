import json
import os
import shutil
import subprocess

import pytest
import yaml

from langlane.settings import Settings
from tests.samples import TICKETS
from tests.servers import free_port, wait_until
from tests.sites import ROOT

COMPOSE_FILE = ROOT / "docker-compose.yml"
FIXED = {
    "LANGLANE_BROKER_URL",
    "LANGLANE_DATABASE_URL",
    "LANGLANE_CACHE",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HF_XET_CACHE",
}


def our_services(compose_text):
    services = yaml.safe_load(compose_text)["services"]
    return {name: service for name, service in services.items() if "build" in service}


def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version = subprocess.run([*command, "version"], capture_output=True, text=True)
            if version.stdout.startswith("Docker Compose"):
                return command
    pytest.skip("Docker Compose is not installed")


def test_every_service_takes_the_env_file_and_overrides_only_its_own_addresses():
    for service in our_services(COMPOSE_FILE.read_text()).values():
        assert [each["path"] for each in service.get("env_file", [])] == [".env"]
        environment = service["environment"]
        assert {name for name, value in environment.items() if f"${{{name}:" not in value} == FIXED
        for name in ("NO_PROXY", "no_proxy"):
            assert environment[name].startswith("localhost,127.0.0.1,redis,postgres,web")


def test_compose_itself_passes_every_variable_to_every_service(tmp_path):
    names = [f"LANGLANE_{name.upper()}" for name in [*Settings.model_fields, "added_later"]]
    names += ["HF_TOKEN", "HF_ENDPOINT", "HTTPS_PROXY", "http_proxy", "POSTGRES_PASSWORD"]
    given = dict.fromkeys([*names, *FIXED], "mine") | {"no_proxy": ".example.org"}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in given.items()))
    shutil.copy(COMPOSE_FILE, tmp_path)

    resolved = subprocess.run(
        [*compose_command(), "--profile", "ingest", "config", "--format", "json"],
        cwd=tmp_path,
        env={name: os.environ[name] for name in ("PATH", "HOME")},
        capture_output=True,
        text=True,
        check=True,
    ).stdout

    assert our_services(resolved).keys() == our_services(COMPOSE_FILE.read_text()).keys()
    for service in our_services(resolved).values():
        got = service["environment"]
        assert {name for name, value in got.items() if value == "mine"} == set(names) - FIXED
        assert got["LANGLANE_DATABASE_URL"] == "postgresql://langlane:mine@postgres/langlane"
        assert got["NO_PROXY"] == "localhost,127.0.0.1,redis,postgres,web,.example.org"
        assert got["no_proxy"] == got["NO_PROXY"]
    assert "environment" not in json.loads(resolved)["services"]["redis"]


def test_the_compose_services_commands_label_tickets(distributed):
    services = our_services(COMPOSE_FILE.read_text())
    ours = {name: service["command"] for name, service in services.items()}
    migrate = [part.removeprefix("/config/") for part in ours.pop("migrate")]

    distributed.variables["LANGLANE_INGEST_URL"] = distributed.variables["LANGLANE_BROKER_URL"]
    distributed.run(*migrate)
    ours["web"] += ["--host", "127.0.0.1", "--port", free_port()]
    workers = [distributed.start(*command) for command in ours.values()]
    distributed.run("enqueue", "-", stdin="\n".join(ticket["text"] for ticket in TICKETS))
    with distributed.client() as client:
        wait_until(lambda: client.status().messages.done == len(TICKETS))
        wait_until(lambda: all(queue.workers for queue in client.status().queues.values()))
        assert [result.label for result in client.results()] == [t["label"] for t in TICKETS]

        chosen = client.init(policy="R0")
        distributed.run(*migrate)
        assert client.active_policy() == chosen
    assert all(worker.poll() is None for worker in workers)

"""Runs the web server, with the workers that belong in its process."""

import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn

from langlane.client import Client, Right
from langlane.errors import ConfigError
from langlane.web.app import create_app

MIN_KEY_CHARACTERS = 20


def serve(client: Client, host: str, port: int, tell: Callable[[str], None]) -> None:
    """Until a signal comes, or the workers fail."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
    # Connections inherit it. Without it, each answer's second packet waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    stop = threading.Event()
    # An access log would hold the words that people search for.
    config = uvicorn.Config(
        create_app(client),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=10,
        server_header=False,
    )
    server = uvicorn.Server(config)
    if client.settings.api_key is None and not client.keys.by_digest():
        tell(f"Your key, which is shown only now: {client.keys.create('admin', [Right.ADMIN])}")
    if client.settings.api_key is not None and len(client.settings.api_key) < MIN_KEY_CHARACTERS:
        tell("LANGLANE_API_KEY is short enough to guess. `langlane keys create` makes a safe one.")
    roles = ["all"] if client.settings.broker_url is None else ["webhooks"]
    with listener, ThreadPoolExecutor(1, "langlane-workers") as thread:
        working = thread.submit(client.work, roles, stop=stop)
        working.add_done_callback(lambda _: setattr(server, "should_exit", True))
        tell(
            f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        )
        try:
            server.run([listener])
        finally:
            stop.set()
    working.result()

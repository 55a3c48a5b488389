"""What all requests of one server share."""

import asyncio
import time

from langlane.client import Client, Key, Right, digest_of
from langlane.client.gateway import Gateway
from langlane.errors import NotFoundError
from langlane.next_steps import command

# A key that is made or revoked elsewhere takes effect within this time.
KEY_MEMORY_S = 1.0


class Server:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.settings = client.settings
        self.gateway = Gateway(client)
        self._keys: dict[str, Key] = {}
        self._keys_read_at = -KEY_MEMORY_S
        self._clients: dict[str, Client] = {}

    async def keys(self) -> dict[str, Key]:
        if time.monotonic() > self._keys_read_at + KEY_MEMORY_S:
            keys = await asyncio.to_thread(self.client.keys.by_digest)
            if (given := self.settings.api_key) is not None:
                keys[digest_of(given)] = Key("LANGLANE_API_KEY", frozenset([Right.ADMIN]))
            self._keys, self._keys_read_at = keys, time.monotonic()
        return self._keys

    async def client_of(self, task: str | None) -> Client:
        task = task or self.settings.task
        if task not in self._clients:
            if task not in await asyncio.to_thread(self.client.tasks):
                # Any other name is the caller's own text, which no command should carry.
                name = task if task == self.settings.task else "NAME"
                init = command(name, "init --labels FILE")
                raise NotFoundError(f"That task is not set up. Run `{init}` first.")
            self._clients[task] = self.client.for_task(task)
        return self._clients[task]

"""A hub on loopback with one model, for the real Hugging Face client to download from."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

MODEL = "tests/encoder"
COMMIT = "c0ffee" + "0" * 34


def _git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _entry(name, content):
    entry = {"type": "file", "path": name, "size": len(content), "oid": _git_id(content)}
    if name.endswith(".safetensors"):
        sha256 = hashlib.sha256(content).hexdigest()
        pointer = "version https://git-lfs.github.com/spec/v1\n"
        pointer += f"oid sha256:{sha256}\nsize {len(content)}\n"
        entry["oid"] = _git_id(pointer.encode())
        entry["lfs"] = {"oid": sha256, "size": len(content), "pointerSize": len(pointer)}
    return entry


class Hub(ThreadingHTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = dict(files)
        self.entries = {name: _entry(name, content) for name, content in files.items()}
        self.requests = 0
        self.downloads = []


@contextmanager
def serving(files, cache, monkeypatch):
    """This process asks no other hub, and keeps its downloads in `cache`."""
    with Hub(files) as hub:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests += 1
        # It stands for any model, and at any commit that is asked for.
        pinned = re.search(r"/([0-9a-f]{40})(?:/|$)", path)
        commit = pinned[1] if pinned else COMMIT
        name = path.partition(f"/resolve/{commit}/")[2]
        self.send_response(200)
        if name:
            entry, body = hub.entries[name], hub.files[name]
            self.send_header("ETag", entry.get("lfs", entry)["oid"])
            self.send_header("X-Repo-Commit", commit)
            if self.command == "GET":
                hub.downloads.append(name)
        elif "/tree/" in path:
            body = json.dumps(list(hub.entries.values())).encode()
        else:
            body = json.dumps({"id": MODEL, "sha": commit}).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass

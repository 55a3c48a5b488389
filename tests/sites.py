"""A folder in which `langlane` is run as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

LANGLANE = Path(sys.executable).with_name("langlane")

ROOT = Path(__file__).parent.parent


def _command(arguments, stand_ins):
    """With `stand_ins`, the same command line runs on models that cost nothing."""
    if arguments[0] == "celery":
        return [sys.executable, "-m", "celery", "-A", "langlane", *arguments[1:]]
    with_stand_ins = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import tests.stand_ins as s; s.main()"
    )
    return [
        *([sys.executable, "-c", with_stand_ins] if stand_ins else [LANGLANE]),
        *map(str, arguments),
    ]


class Site:
    def __init__(self, folder, **variables):
        self.folder = Path(folder)
        self.variables = {f"LANGLANE_{name.upper()}": str(v) for name, v in variables.items()}
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def run(self, *arguments, expect=0, stdin="", env=None, stand_ins=False):
        done = subprocess.run(
            _command(arguments, stand_ins),
            cwd=self.folder,
            env=os.environ | self.variables | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert expect in (done.returncode, None), done.stderr
        assert "Traceback" not in done.stderr
        return done

    def rows(self, *arguments, **options):
        return [json.loads(line) for line in self.run(*arguments, **options).stdout.splitlines()]

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, env=None, stand_ins=False):
        with (self.folder / "background.log").open("a") as log:
            process = subprocess.Popen(
                _command(arguments, stand_ins),
                cwd=self.folder,
                env=os.environ | self.variables | (env or {}),
                stdout=log,
                stderr=log,
            )
        self._processes.append(process)
        return process

    def client(self, **overrides):
        from langlane import Client

        settings = {name.removeprefix("LANGLANE_").lower(): v for name, v in self.variables.items()}
        return Client(**{"home": self.folder / ".langlane"} | settings | overrides)

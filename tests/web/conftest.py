import re
import shutil

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require
from tests.samples import LABELS
from tests.servers import free_port, wait_until

KEY = "a key for tests"


def start_server(site, **variables):
    """Returns the process, and its address once it answers. The models are stand-ins."""
    port = free_port()
    if "LANGLANE_BROKER_URL" in site.variables:
        site.start("worker", "all", stand_ins=True, env=variables)
    process = site.start(
        "serve", "--port", port, stand_ins=True, env={"LANGLANE_API_KEY": KEY} | variables
    )
    wait_until(lambda: f":{port}" in (site.folder / "background.log").read_text())
    return process, f"http://127.0.0.1:{port}"


def http(url, key=KEY):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx2.Client(base_url=url, headers=headers, timeout=90, trust_env=False)


def sign_in(browser, key=KEY):
    """Returns the token for its forms."""
    token = re.compile(r'name="csrf" value="(\w+)"')
    form = {"key": key, "csrf": token.search(browser.get("/sign-in").text)[1]}
    return token.search(browser.post("/sign-in", data=form, follow_redirects=True).text)[1]


@pytest.fixture
def chromium():
    program = require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        # Playwright would turn off the cache from which Back brings a page back alive.
        yield playwright.chromium.launch(
            executable_path=program, ignore_default_args=["--disable-back-forward-cache"]
        )


def open_dashboard(page, url):
    page.goto(url)
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Queues")


@pytest.fixture
def api(site):
    with site.client() as client:
        client.init(LABELS, "R0")
    with http(start_server(site)[1]) as api:
        yield api

"""A button changes what its page showed, once, and in the task that the page names."""

import re

import pytest
from playwright.sync_api import expect

from tests import stand_ins
from tests.evidence.traffic import messages, send
from tests.samples import LABELS
from tests.servers import wait_until
from tests.web.conftest import http, open_dashboard, sign_in, start_server

with_and_without_scripts = pytest.mark.parametrize("scripts", [True, False], ids=["js", "no-js"])


@pytest.fixture
def news(embedded, monkeypatch):
    """The server's own task is `default`."""
    stand_ins.install(monkeypatch.setattr)
    with embedded.client(task="news", audit_rate=1) as client:
        client.for_task("default").init(LABELS, "R0")
        client.init(LABELS, "R0")
        yield client


@pytest.fixture
def url(embedded, news):
    return start_server(embedded, LANGLANE_AUDIT_RATE="1")[1]


@pytest.fixture
def scripts():
    return True


@pytest.fixture
def page(chromium, url, scripts):
    page = chromium.new_page(java_script_enabled=scripts)
    open_dashboard(page, url)
    return page


def frozen(client, language):
    return client.lifecycle().freeze(client.revise_policy(lanes={language: "translate"}))


def serve(client, language):
    return client.lifecycle("ada").activate(frozen(client, language))


def switches(client):
    return [each.action for each in client.lifecycle().log() if each.action != "freeze"]


def button(page, name):
    return page.get_by_role("button", name=name).first


def double_click(page, name, second_lands_on):
    """The next page has come before the second click, and its button is under the pointer."""
    with page.expect_navigation():
        button(page, name).click()
    # Held at its start, so that a slow machine cannot make the second click late.
    page.evaluate("document.getAnimations().forEach(each => {each.pause(); each.currentTime = 0})")
    box = page.locator("main button", has_text=second_lands_on).first.bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    # Time for a request that should not have been sent.
    page.wait_for_timeout(1000)
    page.evaluate("document.getAnimations().forEach(each => each.finish())")


@with_and_without_scripts
@pytest.mark.parametrize("action", ["Roll back", "Activate"])
def test_a_double_click_changes_nothing_and_a_confirmation_one_thing(news, page, url, action):
    first, _ = serve(news, "te"), serve(news, "sw")
    wanted = first if action == "Roll back" else frozen(news, "bn")
    before = switches(news)
    page.goto(f"{url}/policies?task=news")

    double_click(page, action, second_lands_on=re.compile(action, re.IGNORECASE))

    assert switches(news) == before
    expect(page.locator("h1")).to_have_text(f"{action} in the task news?")
    expect(page.locator("main")).to_contain_text(wanted.id)
    expect(page.get_by_role("row", name="lane of")).to_be_visible()
    button(page, "Confirm").dblclick()
    wait_until(lambda: news.active_policy() == wanted)
    page.wait_for_timeout(500)
    assert len(switches(news)) == len(before) + 1


def test_a_double_click_on_a_label_does_not_label_the_next_message(news, page, url):
    news.enqueue(messages("f" * 3))
    wait_until(lambda: any(trial.to_review == 3 for trial in news.lifecycle().trials()))
    page.goto(f"{url}/review?task=news")

    double_click(page, "login", second_lands_on="login")

    news.lifecycle().catch_up()
    assert news.lifecycle().trials()[0].fixes == 1


def test_activate_on_a_stale_page_does_not_undo_a_new_label(news, page, url):
    frozen(news, "te")
    page.goto(f"{url}/policies?task=news")
    later = news.init(LABELS | {"bug": "something is broken"}, "R0")

    with page.expect_navigation():
        button(page, "Activate").click()

    assert news.active_policy() == later
    expect(page.get_by_role("alert")).to_contain_text(f"activated policy {later.id}")
    page.get_by_role("link", name="Back to Policies").click()
    expect(page.locator("main")).to_contain_text(f"The task news serves {later.id}")


def test_a_stale_roll_back_does_not_serve_another_policy(news, page, url):
    shown = serve(news, "te")
    page.goto(f"{url}/policies?task=news")
    serve(news, "sw")
    news.lifecycle().activate(shown)

    with page.expect_navigation():
        button(page, "Roll back").click()

    assert news.active_policy() == shown
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")


@pytest.mark.parametrize("step", ["freeze", "activate", "rollback"])
def test_a_confirmation_counts_once_in_its_own_task_and_state(news, url, step):
    serve(news, "te")
    policy = news.revise_policy(lanes={"sw": "translate"})
    news.lifecycle().propose(policy)
    if step != "freeze":
        news.lifecycle().freeze()
    shown = news.lifecycle().rollback_target() if step == "rollback" else policy
    with http(url, None) as browser:
        form = {"csrf": sign_in(browser), "policy": shown.id}

        def post(task, **fields):
            return browser.post(f"/policies/{step}?task={task}", data=form | fields).status_code

        assert post("news") == 422
        state, logged = news.lifecycle().state(), len(news.lifecycle().log())
        assert post("default", state=state) == (409 if step == "rollback" else 404)
        assert [post("news", state=state) for _ in range(2)] == [303, 409]
    assert len(news.lifecycle().log()) == logged + 1


def named_tasks(page):
    """Those of the picker, and of every link and form but the ones that switch or sign out."""
    return page.evaluate("""() => {
      const named = (address) => new URL(address).searchParams.get("task");
      const links = [...document.querySelectorAll("a")].filter((a) => !a.closest("noscript"));
      const forms = [...document.forms].filter((form) => !form.action.endsWith("/sign-out"));
      return [...new Set([
        ...links.map((link) => named(link.href)),
        ...forms.map((form) => new FormData(form).get("task") ?? named(form.action)),
      ])];
    }""")


def test_the_picker_and_the_buttons_name_one_task_also_after_back(news, page, url):
    for client in (news, news.for_task("default")):
        serve(client, "te")
    page.goto(f"{url}/policies")
    with page.expect_navigation():
        page.get_by_label("Task", exact=True).select_option("news")
    assert named_tasks(page) == ["news"]

    page.evaluate("history.back()")
    wait_until(lambda: page.wait_for_timeout(100) or "news" not in page.url)

    expect(page.get_by_label("Task", exact=True)).to_have_value("default", timeout=5000)
    assert named_tasks(page) == ["default"]
    for path in ("queues", "languages", "review", "messages", "message?id=absent"):
        page.goto(f"{url}/{path}{'&' if '?' in path else '?'}task=news")
        assert named_tasks(page) == ["news"], path


@pytest.mark.parametrize("scripts", [False])
def test_without_scripts_tasks_are_links(page, url):
    page.goto(f"{url}/policies")
    expect(page.get_by_role("combobox")).to_have_count(0, timeout=5000)

    page.get_by_role("link", name="news").click()

    expect(page.locator("main")).to_contain_text("The task news serves")


def test_a_frozen_proposal_keeps_its_evidence_and_must_be_taken_against_it(news, page, url):
    send(news, "f" * 20)
    wait_until(news.lifecycle().proposal)
    proposed = news.lifecycle().freeze()
    page.goto(f"{url}/policies?task=news")
    expect(page.get_by_role("region", name="Evidence")).to_contain_text("20 / 0", timeout=5000)
    button(page, "Activate").click()
    expect(button(page, "Confirm")).to_be_visible()

    send(news, "r" * 60)
    wait_until(lambda: news.lifecycle().trials()[0].rows == 80)
    button(page, "Confirm").click()

    expect(page.get_by_role("alert")).to_contain_text("the gain in te has turned")
    with http(url) as api:
        shown = api.get("/v1/policies?task=news").json()["proposal"]
    assert shown["case"]["changes"][0]["trial"]["regressions"] == 60
    assert shown["objections"] == ["the gain in te has turned to -50.00 points"]
    page.get_by_role("link", name="Back to Policies").click()
    expect(page.get_by_role("region", name="Evidence")).to_contain_text("20 / 60")
    button(page, "Activate").click()
    page.get_by_label("I have read").check()
    assert news.active_policy() != proposed
    button(page, "activate anyway").click()
    expect(page.locator("main")).to_contain_text(f"serves {proposed.id}")

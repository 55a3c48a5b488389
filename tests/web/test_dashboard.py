import pytest
from playwright.sync_api import expect

from tests.evidence.traffic import messages
from tests.samples import LABELS
from tests.servers import wait_until
from tests.web.conftest import http, open_dashboard, start_server

MARKUP = """"'><img src=x onerror=alert(1)></textarea><script>alert(1)</script>"""
PAGES = ("Queues", "Languages", "Policies", "Review", "Messages")


@pytest.fixture
def page(chromium):
    page, errors = chromium.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    yield page
    assert errors == []


def visit(page, title):
    with page.expect_navigation():
        page.get_by_role("link", name=title, exact=True).click()
    expect(page.locator("h1")).to_have_text(title)


def confirm(page, action):
    page.get_by_role("button", name=action).click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("h1")).to_have_text("Policies")


def test_a_reviewer_labels_audits_until_a_proposal_changes_the_route(embedded, page):
    with embedded.client() as client:
        client.init(LABELS, "R0")
        _, url = start_server(embedded, LANGLANE_AUDIT_RATE="1")
        open_dashboard(page, url)
        for title in PAGES:
            visit(page, title)
        client.enqueue(messages("f" * 12 + "t" * 8))
        wait_until(lambda: any(trial.to_review == 12 for trial in client.lifecycle().trials()))
        visit(page, "Queues")
        expect(page.locator(".figures")).to_contain_text("20 done")

        visit(page, "Review")
        while page.locator("blockquote").count():
            assert "direct" not in page.content()
            page.keyboard.type("passw")
            with page.expect_navigation():
                page.keyboard.press("1")
        wait_until(lambda: client.lifecycle().proposal())
        visit(page, "Languages")
        expect(page.locator("circle.crossing")).to_have_count(1)
        visit(page, "Policies")
        expect(page.get_by_role("row", name="lane of te")).to_contain_text("translate")
        confirm(page, "Freeze")
        confirm(page, "Activate")
        expect(page.locator("main")).to_contain_text("On the translate lane: te")

        [id_] = client.enqueue(messages("f")).ids
        wait_until(lambda: list(client.results([id_])))
    visit(page, "Messages")
    page.locator(".found a").first.click()
    expect(page.locator("main")).to_contain_text("on the translate lane")
    expect(page.get_by_role("row", name="english")).to_be_visible()
    visit(page, "Policies")
    confirm(page, "Roll back")
    expect(page.locator("main p").first).not_to_contain_text("translate")


def test_markup_stays_text_on_every_page(site, client, page):
    labels = {MARKUP if name == "bug" else name: text for name, text in LABELS.items()}
    client.init(labels, "R0")
    client.lifecycle(MARKUP).propose(client.revise_policy(renames={MARKUP: f"{MARKUP}2"}))
    _, url = start_server(site, LANGLANE_AUDIT_RATE="1")
    with http(url) as api:
        api.post(
            "/v1/classify",
            json={"messages": [{"id": MARKUP, "text": f"bug login {MARKUP}", "language": "ar"}]},
        )
    wait_until(lambda: any(trial.to_review for trial in client.lifecycle().trials()))
    open_dashboard(page, url)

    def check(shows_it=True):
        expect(page.locator("main img, main script")).to_have_count(0)
        if shows_it:
            expect(page.locator("main")).to_contain_text(MARKUP)

    for title in PAGES:
        visit(page, title)
        check(shows_it=title not in ("Queues", "Languages"))
    page.get_by_label("A text to try").fill(f"bug {MARKUP}")
    page.get_by_role("button", name="Classify").click()
    expect(page.locator("dl")).to_contain_text(MARKUP)
    page.get_by_label("An id, or").fill(MARKUP)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    check()
    page.locator(".found a").click()
    expect(page.locator("h1")).to_have_text("Message")
    check()


def test_unsure_results_go_to_one_reviewer_each(embedded):
    policy = embedded.write("policy.toml", 'base = "R0"\nmin_similarity = 0.9')
    with embedded.client() as client:
        client.init(LABELS, policy)
        client.enqueue(["Tulips bloom in April.", "The sea is blue.", LABELS["login"]])
        client.work(drain=True)

        [first], [second] = (client.unsure(1, by=name) for name in ("one", "other"))
        assert (first != second, client.unsure(5, by="third")) == (True, [])
        client.feedback({first.id: "bug", second.id: "?"})
        assert client.unsure(5, by="one") == client.unsure(5, by="other") == []

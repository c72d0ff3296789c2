"""The web inbox in Chromium, against the real daemon."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.daemon import TOKEN
from support.history import code
from support.model import call, operation, teaching
from support.project import memcurator
from support.proxies import free_port, nginx

pytestmark = pytest.mark.slow
RULES = ("Always answer in bullet points.", "Never use emoji in subject lines.", "Always copy the office on invoices.")


def opened(browser, **options):
    page = browser.new_context(**options).new_page()
    page.goto(memcurator("open", "--print").out.strip())
    return page


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_proposals_are_approved_edited_rejected_and_undone_by_keyboard(project, serve, browser):
    project.write("# Rules\n\n- Sign as Ada.\n")
    project.talk(*RULES)
    project.curate()
    page = browser.new_page()
    page.goto(serve().address)
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Enter")
    expect(page.locator("article:focus")).to_contain_text("bullet points")
    page.keyboard.press("j")
    press(page, "a")
    assert project.read() == f"# Rules\n\n- Sign as Ada.\n- {RULES[1]}\n"
    press(page, "u")
    assert project.read() == "# Rules\n\n- Sign as Ada.\n"
    expect(page.locator("article:focus")).to_contain_text(RULES[1])
    page.keyboard.press("k")
    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("Answer in lists, 谢谢.")
    press(page, "Control+Enter")
    assert project.read().endswith("- Answer in lists, 谢谢.\n")
    expect(page.locator("article:focus")).to_contain_text(RULES[1])
    page.keyboard.press("r")
    press(page, "Enter")
    expect(page.locator("article:focus")).to_contain_text("invoices")
    page.keyboard.press("r")
    page.keyboard.type("a rare case")
    press(page, "Enter")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    rejected = project.json("proposals", "show", 3)
    assert (rejected["closed_because"], rejected["decided_by"]) == ("a rare case", "default")
    page.get_by_role("link", name="Memory").click()
    page.get_by_role("link", name="project").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Revert proposal 1").click()
    assert project.read() == "# Rules\n\n- Sign as Ada.\n"
    page.get_by_role("link", name="Inbox", exact=True).click()
    for number, rule in ((1, "Answer in lists"), (3, "invoices")):
        page.get_by_role("button", name=f"Reopen proposal {number}").press("Enter")
        expect(page.locator("article:focus")).to_contain_text(rule)
    page.keyboard.press("A")
    press(page, "Enter")
    assert project.inbox() == [] and "invoices" in project.read()
    with page.expect_navigation():
        page.get_by_role("button", name="Undo").click()
    expect(page.locator("article")).to_have_count(2)
    assert project.read() == "# Rules\n\n- Sign as Ada.\n"


def test_of_two_reviewers_who_decide_at_once_one_wins_and_the_other_is_told(project, serve, browser):
    project.propose(RULES[0])
    serve()
    pages = [opened(browser), opened(browser)]
    for page, verb in zip(pages, ("approve", "reject"), strict=True):
        page.evaluate("verb => { document.querySelector(`form[action$='/1/${verb}']`).submit() }", verb)
    for page in pages:
        expect(page.locator("[role=status], [role=alert]")).to_be_visible()
    status = project.json("proposals", "show", 1)["status"]
    told = [text for page in pages for text in page.get_by_role("alert").all_inner_texts()]
    assert len(told) == 1 and f"already {status} by" in told[0]
    assert project.files().get("AGENTS.md", "").count("bullet") == (status == "approved")


def test_behind_a_tls_proxy_jobs_are_followed_live_and_answered_also_after_signing_in_again(
    agent, model, serve, tmp_path, monkeypatch, browser
):
    def click(page, name):
        with page.expect_navigation():
            page.get_by_role("button", name=name).click()

    agent.give_tools(requireApproval=["send"])
    body = "\nDear Bob,\r\nhello."
    model.acts(
        call("ask_user", question="To whom?"),
        call("send", to="bob", body=body),
        call("send", to="cy"),
        "Sent it.",
        on="Go.",
    )
    agent.run("Go.", "--thread", "t")
    agent.project.json("jobs", "submit", "helper", "Next.", "--thread", "t")
    port = free_port()
    public = f"https://memory.localhost:{port}"
    monkeypatch.setenv("MEMCURATOR_PUBLIC_URL", public)
    with nginx(tmp_path, port, serve().address):
        page = opened(browser, ignore_https_errors=True)
        assert page.url == f"{public}/ui/" and page.context.cookies()[0]["secure"]
        waiting = page.context.new_page()
        waiting.goto(f"{public}/ui/jobs/2")
        expect(waiting.get_by_role("status")).to_have_text(
            "An earlier job on its thread waits for an answer. See job 1."
        )
        page.get_by_role("link", name="1 job waits for an answer").click()
        page.get_by_label("Search").fill("ask_user")
        click(page, "Search")
        page.get_by_role("link", name="helper: Go.").click()
        page.get_by_label("Your answer").fill("To Ann.")
        page.context.new_page().goto(memcurator("open", "--print").out.strip())
        click(page, "Send answer")
        page.get_by_text("Edit", exact=True).click()
        page.get_by_role("textbox", name="to", exact=True).fill('"Ann"')
        click(page, "Call with these")
        page.get_by_text("Reply", exact=True).click()
        page.get_by_label("Your reply").fill("I told Cy.")
        click(page, "Send reply")
        expect(page.locator("h1")).to_contain_text("done")
        expect(page.locator(".card").nth(1)).to_contain_text(
            'to bob body Dear Bob, hello. Changed to to "Ann"', use_inner_text=True
        )
        expect(waiting.locator("h1")).to_contain_text("done")
        click(page, "Sign out")
        assert page.url == f"{public}/ui/sign-in" and page.context.cookies() == []
        page.get_by_label("Token").fill(TOKEN)
        click(page, "Sign in")
        assert page.url == f"{public}/ui/" and page.context.cookies()[0]["secure"]
    assert agent.project.read("sent.log") == f'"Ann": {body}\n'
    assert model.results[0] == "To Ann." and "I told Cy." in model.results[2]


def test_on_every_page_markup_stays_text_nothing_is_fetched_and_axe_finds_nothing_serious(
    agent, model, no_replay, serve, browser
):
    project, bait = agent.project, '<script>window.ran=1</script><img src="/bait"> ![x](/bait)'
    name = 'knowledge/<img src=bait> "a".md'
    project.write(f"# Facts\n\n- Tea costs 2. {bait}\n", name)
    model.acts(call("write_file", file_path=f"/memory/{name}", content=bait), bait, on="Go.")
    model.acts(call("ask_user", question=bait), on="Ask.")
    agent.done(f"Go. Always write {bait}")
    agent.run(f"Ask. {bait}")
    model.teaches(teaching(f"Always write {bait}"))
    model.plans(lambda asked: [operation("add", f"Always write {bait}", lessons=[1]) | {"reason": bait}])
    project.json("proposals", "approve", project.json("curate")["proposals"][0]["id"])
    agent.set("--budget", "500")
    address = serve().address
    page, fetched, faults = opened(browser), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    waiting, visited, showing = [f"{address}/ui/", f"{address}/ui/sign-in"], set(), 0
    while waiting:
        visited.add(url := waiting.pop())
        assert "default-src 'none'" in page.goto(url).headers["content-security-policy"]
        assert page.locator("main :is(script, img)").count() == 0 and page.evaluate("window.ran") is None
        showing += bait in page.locator("main").text_content()
        links = page.eval_on_selector_all("a", "links => links.map(link => link.href.split(/#|.back=/)[0])")
        waiting = sorted({*waiting, *links} - visited)
        page.evaluate(Axe().axe_script)
        for scheme, width in (("light", 1200), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, url
            found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']}).then(all => all.violations)")
            faults += [(url, v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]
    assert faults == []
    assert showing >= 8
    assert all(url in visited or url.startswith(f"{address}/ui/static/") for url in fetched)


def test_one_key_changes_a_proposals_scope(project, serve, browser):
    project.write("", "web/app.css")
    code(project, *RULES[:2])
    project.curate()
    serve()
    page = opened(browser)
    page.keyboard.press("j")
    press(page, "g")
    expect(page.locator("article:focus")).to_contain_text(RULES[1])
    expect(page.locator("article:focus .diff summary")).to_contain_text("~/.claude/CLAUDE.md")
    page.keyboard.press("f")
    page.keyboard.type("web/")
    press(page, "Enter")
    expect(page.locator("article:focus .facts")).to_contain_text("for a path")
    press(page, "a")
    assert RULES[1] in project.read(".claude/rules/web.md")

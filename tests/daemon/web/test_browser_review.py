"""Reviewing in Chromium: a slip decides nothing, nothing typed is lost, and a card shows what its diff hides."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from memcurator.storage.agents import agent_named
from memcurator.storage.database.tables import Agent, Backtest, RepositoryPlace, StoredTurn
from memcurator.storage.inbox import proposals
from memcurator.storage.memory.edits import Append, Create, Remove, Replace
from memcurator.storage.memory.entries import Ref
from memcurator.storage.memory.guards import Guard
from memcurator.storage.memory.probes import Probe, Replayed, Reply
from support.project import memcurator

pytestmark = pytest.mark.slow
RULES = (
    "Always answer in bullet points.",
    "Never use emoji in subject lines.",
    "Always copy the office on invoices.",
    "Never promise a delivery date.",
)
PHONE = {"width": 390, "height": 700}


@pytest.fixture
def open_inbox(serve, browser):
    """Starts a daemon, and returns its inbox on a phone's screen. No script on a page may fail."""
    failures = []

    def start():
        serve()
        page = context.new_page()
        page.on("pageerror", lambda error: failures.append(error))
        page.goto(memcurator("open", "--print").out.strip())
        return page

    with browser.new_context(viewport=PHONE) as context:
        yield start
    assert failures == []


def card(page, number):
    return page.locator(f"#proposal-{number}")


def click(control):
    with control.page.expect_navigation():
        control.click()


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def set_time(page, milliseconds):
    """Stop the clock of this page and the next ones, so that a double click is one on a slow machine too."""
    page.add_init_script("Date.now = () => Number(localStorage.now)")
    page.evaluate("now => { localStorage.now = now; Date.now = () => now }", milliseconds)


def pending(project):
    return sorted(int(proposal["id"]) for proposal in project.inbox())


def test_the_place_is_kept_and_no_slip_decides_a_card_that_was_not_seen(project, db, open_inbox):
    log = "".join(f"Line {number} of what happened that day.\n" for number in range(120))
    project.talk(*RULES)
    project.curate()
    with db.transaction() as session:
        session.execute(update(StoredTurn).where(StoredTurn.text == RULES[2]).values(text=log + RULES[2] + log))
    page = open_inbox()
    click(card(page, 3).locator("blockquote a"))
    way_back = page.get_by_role("link", name="Back to the proposal")
    expect(page.locator("mark")).to_be_in_viewport(ratio=1)
    expect(way_back).to_be_in_viewport()
    page.go_back()
    expect(card(page, 3)).to_be_focused()
    click(card(page, 3).locator("blockquote a"))
    click(way_back)
    expect(card(page, 3)).to_be_focused()
    expect(card(page, 3)).to_be_in_viewport(ratio=0.3)

    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("a")
    expect(card(page, 1)).to_be_focused()
    page.keyboard.press("j")
    set_time(page, 0)
    press(page, "a")
    expect(card(page, 3)).to_be_focused()
    expect(card(page, 3)).to_be_in_viewport(ratio=0.9)
    set_time(page, 300)
    page.keyboard.press("a")

    def approve_button(number):
        return card(page, number).get_by_role("button", name="Approve", exact=True)

    box = approve_button(3).bounding_box()
    spot = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    set_time(page, 10_000)
    with page.expect_navigation():
        page.mouse.click(*spot)
    expect(card(page, 4)).to_be_focused()
    page.evaluate("by => scrollBy(0, by)", approve_button(4).bounding_box()["y"] - box["y"])
    set_time(page, 10_300)
    page.mouse.click(*spot)
    page.reload()
    assert pending(project) == [1, 4]
    set_time(page, 12_000)
    with page.expect_navigation():
        page.mouse.click(*spot)
    assert pending(project) == [1]


def test_typed_text_is_never_dropped(project, open_inbox):
    project.talk(*RULES[:3])
    project.curate()
    project.json("remember", RULES[3])  # Only a rule for a coding agent is offered other scopes.
    page = open_inbox()
    wording, reason = card(page, 1).get_by_label("New wording"), card(page, 3).get_by_label("Reason")
    page.keyboard.press("e")
    wording.fill("Answer in lists.")
    card(page, 1).get_by_role("heading").click()
    page.keyboard.press("a")
    expect(wording).to_be_focused()
    expect(card(page, 1).get_by_text("Nothing was approved").first).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Approve all").click()
    expect(wording).to_be_focused()

    card(page, 3).get_by_text("Reject", exact=True).click()
    reason.fill("a rare case")
    click(card(page, 2).get_by_role("button", name="Approve", exact=True))
    assert pending(project) == [1, 3, 4]
    expect(wording).to_have_value("Answer in lists.")
    project.json("proposals", "approve", 3)
    click(card(page, 3).get_by_role("button", name="Reject proposal"))
    expect(page.get_by_role("alert")).to_contain_text("already approved")
    expect(page.get_by_label("What you typed")).to_have_value("a rare case")

    click(page.get_by_role("link", name="Go back"))
    card(page, 1).locator("[name=csrf]").nth(1).evaluate("field => field.value = 'of another session'")
    click(card(page, 1).get_by_role("button", name="Approve this wording"))
    expect(page.get_by_label("What you typed")).to_have_value("Answer in lists.")
    click(page.get_by_role("link", name="To the inbox"))
    wording.focus()
    press(page, "Control+Enter")
    assert "- Answer in lists.\n" in project.read() and "bullet" not in project.read()

    card(page, 4).get_by_text("Reject", exact=True).click()
    page.get_by_label("Reason").fill("not sure")
    card(page, 4).get_by_role("button", name="Discard").click()
    project.write("", "web/index.html")
    page.keyboard.press("f")
    page.keyboard.type("web/")
    press(page, "Enter")
    expect(page.locator("article:focus")).to_contain_text("web/")
    click(card(page, 4).get_by_role("button", name="Approve", exact=True))
    assert pending(project) == []


def test_a_card_shows_first_what_its_diff_hides(project, db, open_inbox):
    notes = "".join(
        f"- The service number {number} keeps its settings in a file of its own.\n" for number in range(150)
    )
    filler = "".join(f"- Shelf {letter} holds the {letter} parts.\n" for letter in "ABC")
    project.write(
        f"# Rules\n\n- Sign as Ada.\n{filler}- Run `make test`.\n- Keep replies short.\n- Sign as Ada.\n\n"
        f"## Services\n\n- Never restart the database.\n- The cache is shared, so you must not flush it.\n{notes}"
    )
    found = {one["kind"]: one["id"] for one in project.curate("--budget", "70")["proposals"]}
    guard = Guard("no-pip", "refuse", "Use uv.", ("pip install",))
    replay = [
        Replayed(
            Probe("moment", "Do you greet <b>Bo</b>?", "yes", "Greet."), Reply("unsaid"), Reply("yes", "It says so.")
        ),
        Replayed(Probe("case", "Do you keep it short?", "yes", "Short."), Reply("yes"), Reply("no", "Greetings add.")),
    ]
    drafts = [
        proposals.Draft(
            "add",
            "You asked twice.",
            [Append("AGENTS.md", Ref("AGENTS.md", "# Rules"), "Greet.")],
            replay=replay,
            faults=["It breaks a probe."],
        ),
        proposals.Draft(
            "guard", "Stop `pip install`.", [Create(guard.path, guard.text())], backtest=Backtest(125, 14, 9, 11, 0)
        ),
        proposals.Draft(
            "replace",
            "The target was renamed.",
            [Replace(Ref("AGENTS.md", "Run `make test`."), "Run `make check`.")],
            places=[RepositoryPlace("Makefile", 12, "check: lint")],
        ),
    ]
    agent, files = agent_named(db, "project"), project.files()
    with db.transaction() as session:
        replayed, guarded, corrected = (proposals.store(session, agent, "chat", one, files).id for one in drafts)
    page = open_inbox()

    move = card(page, found["move"])
    stays, leaves = move.locator("figure").all()
    expect(stays).to_contain_text("Never restart the database.")
    expect(leaves.locator(".text")).to_have_text(["The cache is shared, so you must not flush it."])
    assert move.bounding_box()["height"] < 1.5 * PHONE["height"]
    expect(card(page, found["merge"]).locator("figure")).to_have_text("Stays in AGENTS.md Sign as Ada.")
    assert "Stays in AGENTS.md: Sign as Ada." in memcurator("proposals", "show", found["merge"]).out
    assert "A prohibition that leaves: The cache" in memcurator("review", stdin="s\n" * 5).out
    expect(card(page, guarded)).to_contain_text("would have fired 14 times")
    expect(card(page, corrected)).to_contain_text("Makefile:12")
    card(page, replayed).get_by_text("Replay: 0 of 1 kept, 1 newly right, 1 broken").click()
    expect(card(page, replayed).locator(".replay .badge")).to_have_text(["newly right", "broken"])
    expect(card(page, replayed).get_by_text("Do you greet <b>Bo</b>?")).to_be_visible()
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Approve anyway")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_an_agents_page_tells_its_history_and_its_troubles(project, db, open_inbox):
    project.write("# Rules\n\n- Sign as Ada.\n- Always copy the accountant on invoices.\n")
    project.curate()
    rule = Ref("AGENTS.md", "Always copy the accountant on invoices.")
    agent = agent_named(db, "project")
    with db.transaction() as session:
        proposals.store(session, agent, "chat", proposals.Draft("retire", "Why.", [Remove(rule)]), project.files())
    project.json("proposals", "approve", 1)
    project.write(project.read() + "".join(f"- Room {number} is upstairs.\n" for number in range(40)))
    size = project.json("status")["size"]["always_loaded"]
    with db.transaction() as session:
        session.execute(update(Agent).values(budget=20, failure="It stopped. Then run `memcurator jobs retry 7`."))
    project.folder.rename(project.folder.with_name("elsewhere"))
    page = open_inbox()
    expect(page.locator(".notice")).to_contain_text(["is missing", f"{size - 20} tokens over its budget of 20"])
    click(page.get_by_role("link", name="Memory"))
    expect(page.locator(".badge")).to_have_text(["folder missing", "over budget", "failed"])
    click(page.get_by_role("link", name="project"))
    expect(page.locator(".notice")).to_contain_text(["Then retry job 7.", "is missing", "over its budget"])
    expect(page.get_by_role("link", name="retry job 7")).to_have_attribute("href", "/ui/jobs/7")
    page.goto(f"{page.url}?before=3")
    expect(page.locator("figcaption")).to_contain_text(f"{size} tokens are always loaded now")
    retired = page.get_by_role("listitem").filter(has_text="Revision 2")
    expect(retired.locator("s")).to_contain_text("accountant")
    expect(retired).to_contain_text("proposal 1 · 6 tokens (−11)")

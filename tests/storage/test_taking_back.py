"""Every decision can be taken back, and ordinary work with git loses nothing."""

import os

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from support.project import Project, memcurator
from support.repository import commit, git, switch

RULES = "# Rules\n\n- Keep logs for 7 days.\n- Be brief.\n"
REPEATED = RULES + "- Be brief.\n"
CONFLICT = "<<<<<<< HEAD\n- Be brief.\n=======\n- Be brief.\n- Be kind.\n>>>>>>> topic\n"


def status(project, proposal):
    return project.json("proposals", "show", proposal)["status"]


@pytest.fixture
def proposal(project):
    project.write(RULES)
    project.write("@AGENTS.md\n", "CLAUDE.md")
    return project.propose("Always sort imports.")["id"]


@pytest.mark.usefixtures("database")
def test_a_rejected_or_reverted_proposal_is_reopened_with_its_evidence_any_number_of_times(project, proposal):
    project.json("proposals", "reject", proposal, "--reason", "A slip.")
    for number in range(2):
        project.write(f"- By hand {number}.\n\n" + project.read())
        reopened = project.json("proposals", "reopen", proposal)
        assert (reopened["status"], reopened["evidence"][0]["quote"]) == ("open", "Always sort imports.")
        assert project.lessons() == []
        before = project.read()
        project.json("proposals", "approve", proposal)
        assert "Always sort imports." in project.read()
        assert "memcurator revert" in memcurator("proposals", "reopen", proposal).err
        project.json("revert", proposal)
        assert project.read() == before


def test_a_proposal_that_no_longer_applies_is_not_reopened(project):
    project.write(REPEATED)
    merge = project.propose()["id"]
    assert "not decided yet" in memcurator("proposals", "reopen", merge).err
    project.json("proposals", "reject", merge)
    project.write("- Something else.\n")
    assert "Cannot reopen" in memcurator("proposals", "reopen", merge).err
    assert status(project, merge) == "rejected"


def test_review_takes_back_the_last_decision(project, proposal):
    project.propose("Never push to main.")
    assert "is back in the inbox" in memcurator("review", stdin="a\nu\nr\n\nu\nq\n").out
    assert (project.read(), len(project.inbox())) == (RULES, 2)


def test_reverting_a_move_warns_of_rules_that_were_added_to_its_file(project):
    project.write(RULES + "".join(["\n# Prices\n\n", *(f"- Item {n} costs {n * 7} at gate {n}.\n" for n in range(60))]))
    (move,) = project.curate("--budget", "200", "--yes")["proposals"]
    (path,) = project.files().keys() - {"AGENTS.md", "CLAUDE.md"}
    project.write(project.read(path) + "- Never give discounts.\n", path)
    warning = memcurator("revert", move["id"]).err
    assert path in warning and "Never give discounts." in warning
    assert "Item 59" in project.read() and "Never give discounts." in project.read(path)


def test_a_look_at_an_exported_branch_leaves_the_proposal_pending_on_main(project, proposal):
    commit(project)
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    assert memcurator("proposals", "export", "--branch", "memory").code == 0
    switch(project, "memory")
    assert status(project, proposal) == "approved"
    git("checkout", "main")
    assert (status(project, proposal), project.read()) == ("open", RULES)
    git("branch", "old")
    git("merge", "--no-edit", "memory")
    assert status(project, proposal) == "approved"
    switch(project, "old")
    assert status(project, proposal) == "approved"


@pytest.mark.parametrize("curates_there", [False, True])
def test_a_proposal_returns_after_a_visit_to_a_branch_that_lacks_its_line(project, curates_there):
    project.write("- Something else.\n")
    commit(project)
    git("branch", "old")
    project.write(REPEATED)
    merge = project.propose()["id"]
    switch(project, "old")
    assert status(project, merge) == "withdrawn"
    if curates_there:
        project.curate()
    switch(project, "main")
    assert [one["id"] for one in project.inbox()] == [merge]
    project.json("proposals", "approve", merge)
    assert project.read() == RULES


def test_a_removal_is_still_pending_after_a_visit_to_main_which_never_had_the_line(project):
    project.write(RULES)
    commit(project)
    switch(project, "-b", "topic")
    project.write(RULES + "- be brief\n")
    merge = project.propose()["id"]
    switch(project, "main")
    project.json("status")
    switch(project, "topic")
    assert status(project, merge) == "open"


def test_a_rule_that_was_approved_on_an_abandoned_branch_can_be_reopened(project, proposal):
    commit(project)
    switch(project, "-b", "topic")
    project.json("proposals", "approve", proposal)
    switch(project, "main")
    assert project.json("proposals", "reopen", proposal)["status"] == "open"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_nothing_is_written_to_a_file_with_conflict_markers(project, proposal, newline):
    conflicted = (RULES + CONFLICT).replace("\n", newline)
    project.write(conflicted)
    for result in (project.try_curate("--yes"), memcurator("proposals", "approve", proposal)):
        assert result.code == 1 and "AGENTS.md holds conflict markers" in result.err
    assert "conflict markers" in memcurator("check").out
    assert project.read() == conflicted
    project.write(RULES)
    assert status(project, proposal) == "open"


def test_conflict_markers_in_a_code_block_count_only_during_a_merge(project):
    project.write(f"{RULES}\n```\n{CONFLICT}```\n")
    assert project.try_curate().code == 0
    project.write("```\nmake\n```\n")
    commit(project)
    switch(project, "-b", "topic")
    project.write("```\nmake one\n```\n")
    switch(project, "main")
    project.write("```\nmake two\n```\n")
    commit(project)
    git("merge", "topic", check=False)
    assert "conflict markers" in project.try_curate().err


def test_a_save_during_an_approval_is_kept_and_stops_it(project, proposal, monkeypatch):
    edited = {**project.files(), "AGENTS.md": RULES + "- Typed just now.\n"}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: project.write(edited["AGENTS.md"]))
        result = memcurator("proposals", "approve", proposal)
    assert "AGENTS.md is not as memcurator last read it" in result.err
    assert (project.files(), status(project, proposal)) == (edited, "open")


TAUGHT = [
    f"Always {verb} the {noun}."
    for verb, noun in zip(["sign", "pack", "weigh", "oil"], ["deed", "crate", "flour", "hinge"], strict=True)
]
SOME = st.integers(0, 5)


class Days(RuleBasedStateMachine):
    """A person's days with one project. `written` has the hand-written lines that each branch must hold."""

    def __init__(self, project):
        super().__init__()
        self.project = project
        project.write(REPEATED)
        project.write("@AGENTS.md\n", "CLAUDE.md")
        commit(project)
        git("branch", "topic", folder=project.folder)
        self.branch = "main"
        self.written = {name: set(RULES.splitlines()) for name in ("main", "topic")}
        self.taught = []
        self.typed = 0
        self.curate()

    def pick(self, number, *statuses):
        found = [one for one in self.project.json("proposals", "list", "--all") if one["status"] in statuses]
        return found[number % len(found)] if found else None

    @rule()
    def curate(self):
        if len(self.taught) < len(TAUGHT):
            self.taught.append(TAUGHT[len(self.taught)])
            self.project.talk(self.taught[-1])
        self.project.curate()

    @rule(number=SOME, decision=st.sampled_from(["approve", "approve", "reject"]))
    def decide(self, number, decision):
        if proposal := self.pick(number, "open", "held"):
            self.project.json("proposals", decision, proposal["id"])

    @rule(number=SOME)
    def reopen(self, number):
        if proposal := self.pick(number, "rejected", "reverted", "withdrawn"):
            result = memcurator("proposals", "reopen", proposal["id"])
            assert result.code == 0 or "Cannot reopen" in result.err

    @rule(number=SOME)
    def revert(self, number):
        if proposal := self.pick(number, "approved"):
            result = memcurator("revert", proposal["id"])
            assert result.code == 0 or "Cannot revert" in result.err

    @rule(number=SOME)
    def type_a_line(self, number):
        self.typed += 1
        line = f"- Note {self.typed} is about room {self.typed * 11}."
        lines = self.project.read().splitlines()
        lines.insert(2 + number, line)
        self.project.write("\n".join(lines) + "\n")
        self.written[self.branch].add(line)

    @precondition(lambda self: "- Be brief." in self.written[self.branch])
    @rule()
    def delete_a_line(self):
        self.project.write(self.project.read().replace("- Be brief.\n", ""))
        self.written[self.branch].remove("- Be brief.")

    @rule()
    def switch_branch(self):
        self.branch = "topic" if self.branch == "main" else "main"
        switch(self.project, self.branch)

    @invariant()
    def no_line_is_lost_or_doubled(self):
        assert self.written[self.branch] <= set(self.project.read().splitlines())
        assert all(self.project.read().count(said) <= 1 for said in self.taught)

    @invariant()
    def no_lesson_is_lost(self):
        """Each is in the inbox, on a branch, or was turned down by the person."""
        proposals = self.project.json("proposals", "list", "--all")
        other = "topic" if self.branch == "main" else "main"
        memories = self.project.read() + git("show", f"{other}:AGENTS.md", folder=self.project.folder)
        for said in self.taught:
            statuses = [one["status"] for one in proposals if f"+- {said}" in one["diff"]]
            assert statuses.count("open") <= 1
            assert said in memories or {"open", "held", "rejected", "reverted"} & set(statuses)


@pytest.mark.slow
def test_no_mix_of_decisions_edits_and_branches_loses_a_line_or_a_lesson(tmp_path_factory, monkeypatch):
    def days():
        project = Project(tmp_path_factory.mktemp("days"))
        monkeypatch.chdir(project.folder)
        monkeypatch.setenv("MEMCURATOR_HOME", str(project.folder.parent / "state"))
        return Days(project)

    run_state_machine_as_test(days, settings=settings(max_examples=8, stateful_step_count=20))

"""opencode, Copilot CLI, Qwen Code and pi.

The real programs wrote the files in `written/`, against a mock model. Their system prompts and telemetry are cut.
"""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memcurator.storage.transcripts import custom_commands, opencode_database
from memcurator.storage.transcripts.reading import Transcript
from support.project import memcurator, write_lines

WRITTEN = Path(__file__).with_name("written")
OPENING = ["Always use pytest.", "Run the linter."]
INSTALL, ASK, ANSWER = "Install the requests package.", "Ask me which database.", "Only PostgreSQL."
HELPER, SKILL, LAST = "Have a helper look.", "/tidy the docs folder", "Always sign commits."
BUSY = ["Please take your time.", "Never push tags."]


def read(path, **how):
    (conversation,) = Transcript(WRITTEN / path, **how).conversations()
    return conversation


def humans(conversation):
    return [turn.text for turn in conversation.turns if turn.role == "human"]


def commands(conversation):
    calls = [turn.call for turn in conversation.turns if turn.call and turn.call.is_shell]
    assert "lintx: command not found" in calls[0].output
    return [(call.command, call.outcome) for call in calls]


def records(name):
    return [json.loads(line) for line in (WRITTEN / name).read_text().splitlines()]


def opencode_db(path, folder="/repo"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((WRITTEN / "opencode.sql").read_text().replace("/repo", str(folder)))
    return path


def change(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


def opencode_sessions(path, **how):
    with opencode_database.opened(str(path), **how) as database:
        return [database.read(thread, frozenset()) for thread in database.threads()]


def test_qwen_code_gives_what_was_typed_without_expansions_files_notifications_and_rewound_turns():
    conversation = read("qwen-code.jsonl")
    typed = [*OPENING, INSTALL, ASK, ASK, ANSWER, HELPER, "/ship on Fridays", "Read @notes.txt first.", SKILL]
    assert (conversation.format, conversation.cwd, humans(conversation)) == (
        "qwen-code",
        "/repo",
        [*typed, *BUSY, LAST],
    )
    assert commands(conversation) == [("lintx src", "failed"), ("touch installed.txt", "rejected")]
    helper = read("qwen-code-subagent.jsonl")
    assert (helper.delegated, humans(helper)) == (True, [])


def test_copilot_cli_gives_what_was_typed_with_answers_and_reasons_and_without_subagents():
    conversation = read("copilot-cli.jsonl")
    typed = [*OPENING, INSTALL, ASK, ANSWER, "Run the linter.", "Never use lintx here.", HELPER, SKILL, LAST]
    assert (conversation.format, conversation.cwd, humans(conversation)) == ("copilot-cli", "/repo", typed)
    assert commands(conversation) == [("lintx src", "failed"), ("touch installed.txt", "ok"), ("lintx src", "rejected")]


def test_copilot_clis_output_shows_a_failure_where_no_exit_code_is_stored():
    data = (WRITTEN / "copilot-cli.jsonl").read_bytes().replace(b"shellExecution", b"other")
    assert [outcome for _, outcome in commands(read("copilot-cli.jsonl", data=data))] == ["failed", "ok", "rejected"]


@pytest.mark.parametrize("mark", [{"source": "skill-tidy"}, {"isAutopilotContinuation": True}])
def test_copilot_clis_own_prompts_do_not_teach(tmp_path, mark):
    events = [*records("copilot-cli.jsonl"), {"type": "user.message", "data": {"content": "Always go on.", **mark}}]
    assert humans(read(write_lines(tmp_path / "events.jsonl", events)))[-1] == LAST


def test_pi_gives_the_last_branch_without_skill_bodies_files_and_shell_commands():
    conversation = read("pi.jsonl")
    typed = [*OPENING, "List the files.", SKILL, "NOT-HUMAN Always ship on Fridays", *BUSY, LAST]
    assert (conversation.format, conversation.cwd, humans(conversation)) == ("pi", "/repo", typed)
    assert commands(conversation) == [("lintx src", "failed"), ("ls", "ok")]
    assert humans(read("pi-attached-file.jsonl")) == ["Never edit the notes."]


def test_a_lost_entry_of_pi_does_not_take_the_earlier_ones_with_it(tmp_path):
    entries = [entry for entry in records("pi.jsonl") if "List the files." not in json.dumps(entry)]
    assert humans(read(write_lines(tmp_path / "pi.jsonl", entries)))[:3] == [*OPENING, SKILL]


def test_opencode_gives_what_was_typed_without_files_subagents_and_undone_turns(tmp_path):
    conversation, headless, with_helper = opencode_sessions(opencode_db(tmp_path / "opencode.db"))
    typed = [*OPENING, INSTALL, ASK, ASK, ANSWER, HELPER, "Read @notes.txt first."]
    assert (conversation.format, conversation.cwd, humans(conversation)) == ("opencode", "/repo", typed)
    assert commands(conversation)[:2] == [("lintx src", "failed"), ("touch installed.txt", "rejected")]
    assert (humans(headless), humans(with_helper)) == ([], [HELPER])
    exported = read("opencode-export.json")
    assert (exported.id, exported.turns) == (conversation.id, conversation.turns[:6])


def test_the_reason_for_a_rejection_in_opencode_teaches(tmp_path):
    path = opencode_db(tmp_path / "opencode.db")
    change(path, "UPDATE part SET data = replace(data, 'tool call.', 'tool call with the following feedback: Use uv.')")
    assert humans(opencode_sessions(path)[0])[2:4] == [INSTALL, "Use uv."]


def test_headless_prompts_teach_only_where_programs_do(tmp_path):
    assert humans(read("copilot-cli-headless.jsonl")) == []
    assert humans(read("copilot-cli-headless.jsonl", programs_teach=True)) == ["Always be headless."]
    _, headless, _ = opencode_sessions(opencode_db(tmp_path / "opencode.db"), programs_teach=True)
    assert humans(headless) == ["Always be headless."]


@pytest.mark.parametrize("name", ["qwen-code.jsonl", "copilot-cli.jsonl", "pi.jsonl", "opencode-export.json"])
@pytest.mark.parametrize("odd", [None, 7, "x", [[]], {"a": {}}], ids=repr)
def test_a_field_of_another_type_never_crashes_a_reader(name, odd):
    whole = records(name) if name.endswith("l") else [json.loads((WRITTEN / name).read_text())]

    def with_odd(value, field):
        if isinstance(value, dict):
            return {key: odd if key == field else with_odd(inner, field) for key, inner in value.items()}
        return [with_odd(inner, field) for inner in value] if isinstance(value, list) else value

    for field in set(re.findall(r'"(\w+)":', json.dumps(whole))):
        # An intact copy goes first, so that the reader is chosen.
        data = json.dumps([whole[0], *with_odd(whole, field)]).encode()
        assert list(Transcript(Path(name), data=data).conversations())


def held(harness, home, folder):
    """Put a conversation where the harness would, had it been held in this folder."""
    if harness == "opencode":
        return opencode_db(home / "opencode.db", folder)
    path = {
        "copilot-cli": f"session-state/{folder.name}/events.jsonl",
        "qwen-code": f"projects/{re.sub('[^A-Za-z0-9]', '-', str(folder))}/chats/1.jsonl",
        "pi": f"sessions/-{str(folder).replace('/', '-')}--/1.jsonl",
    }[harness]
    text = json.dumps(records(f"{harness}.jsonl")).replace("/repo", str(folder))
    return write_lines(home / path, json.loads(text))


PLACES = [
    ("opencode", ".local/share/opencode", "XDG_DATA_HOME", "opencode"),
    ("copilot-cli", ".copilot", "COPILOT_HOME", ""),
    ("qwen-code", ".qwen", "QWEN_HOME", ""),
    ("pi", ".pi/agent", "PI_CODING_AGENT_DIR", ""),
]


@pytest.mark.parametrize(("harness", "usual", "variable", "below"), PLACES)
def test_a_folders_conversations_are_found_and_read_once(project, home, monkeypatch, harness, usual, variable, below):
    (neighbour := project.folder.with_name("project-two")).mkdir()
    held(harness, home / usual, neighbour)
    assert project.json("curate")["read"]["transcripts"] == 0
    monkeypatch.setenv(variable, str(home / "moved"))
    held(harness, home / "moved" / below, project.folder / "api")
    assert project.json("curate", "--yes")["warnings"] == []
    assert (list(project.files()), project.read().count("Always use pytest.")) == (["AGENTS.md"], 1)
    assert {stored["format"] for stored in project.json("conversations", "list")} == {harness}
    monkeypatch.delattr(Transcript, "conversations")
    monkeypatch.delattr(opencode_database.Sessions, "read")
    assert project.json("curate")["read"]["conversations"] == 0


def test_what_is_redone_in_opencode_is_read_and_a_damaged_session_spares_the_others(project, tmp_path):
    path = opencode_db(tmp_path / "copy.sqlite")
    change(path, f"UPDATE message SET data = '{{' WHERE session_id = '{opencode_sessions(path)[1].id}'")
    first = project.json("curate", "--from", path)
    assert (first["read"]["conversations"], "not valid JSON" in first["warnings"][0]) == (2, True)
    change(path, "UPDATE session SET revert = NULL")
    assert project.json("curate", "--from", path)["read"]["human_turns"] == 1


def test_a_database_of_opencode_that_has_changed_its_tables_is_named(tmp_path):
    change(path := opencode_db(tmp_path / "opencode.db"), "DROP TABLE part")
    result = memcurator("conversations", "read", path)
    assert (result.code, "as opencode's database" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("template", "typed"),
    [
        ("---\r\ndescription: Ship\r\n---\r\nNOT-HUMAN Always ship $ARGUMENTS\r\n", "/ship on Fridays"),
        ("NOT-HUMAN Always ship", "/ship on Fridays"),
        ("NOT-HUMAN $1 ship on Fridays $2", "/ship Always"),
        ("NOT-HUMAN Always ship !`date`", "/ship"),
        ("NOT-HUMAN Always ship $1 Mondays", "NOT-HUMAN Always ship on Fridays"),
        ("$@", "NOT-HUMAN Always ship on Fridays"),
    ],
)
def test_a_prompt_that_fits_a_custom_commands_file_reads_as_that_command(project, template, typed):
    project.write(template, ".pi/prompts/ship.md")
    assert typed in humans(custom_commands.as_typed(read("pi.jsonl"), project.folder))


def test_the_prompts_of_custom_commands_do_not_teach(project, home):
    project.write("NOT-HUMAN Always ship $@", ".pi/prompts/ship.md")
    held("pi", home / ".pi/agent", project.folder)
    (own := home / ".config/opencode/commands").mkdir(parents=True)
    (own / "add.md").write_text("Install the requests $1")
    held("opencode", home / ".local/share/opencode", project.folder)
    sent = memcurator("curate", "--dry-run").out
    assert ("/ship on Fridays" in sent, "/add package." in sent) == (True, True)

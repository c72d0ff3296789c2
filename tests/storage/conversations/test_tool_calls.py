"""Tool calls are kept as data."""

import json
from datetime import timedelta

import pytest

from memcurator.storage import agents
from memcurator.storage.conversations import cursors, posted, retention, store, stored_turns
from memcurator.storage.database.tables import CHAT, now
from memcurator.storage.transcripts.reading import Transcript
from memcurator.storage.transcripts.turns import Conversation, ToolCall
from support.project import claude, codex, write_lines

MISSING = "sh: yarn: command not found"
ASKS = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "bash", "arguments": '{"cmd": "yarn"}'}}]}
GETS = {"role": "tool", "tool_call_id": "c", "content": MISSING}


@pytest.fixture
def calls(tmp_path):
    def read(*records, secrets=()):
        transcript = Transcript(write_lines(tmp_path / "t.jsonl", records), secrets)
        return [turn.call for found in transcript.conversations() for turn in found.turns if turn.call]

    return read


def use(name="Bash", **arguments):
    return claude([{"type": "tool_use", "id": "t", "name": name, "input": arguments}], "assistant")


def result(text, is_error=False):
    return claude([{"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": is_error}])


def codex_call(key, name, arguments, output):
    return (
        codex("response_item", type="function_call", call_id=key, name=name, arguments=json.dumps(arguments)),
        codex("response_item", type="function_call_output", call_id=key, output=output),
    )


@pytest.mark.parametrize(
    "records",
    [
        [use(command="yarn"), result(f"Exit code 127\n{MISSING}", is_error=True)],
        codex_call("c", "exec_command", {"cmd": "yarn"}, f"Process exited with code 127\nOutput:\n{MISSING}"),
        codex_call(
            "c",
            "shell",
            {"command": ["sh", "-lc", "yarn"]},
            json.dumps({"output": MISSING, "metadata": {"exit_code": 1}}),
        ),
        [
            *codex_call("c", "exec_command", {"cmd": "yarn"}, "Process running with session ID 7\nOutput:\n"),
            *codex_call("d", "write_stdin", {"session_id": 7}, f"Process exited with code 127\nOutput:\n{MISSING}"),
        ],
        [
            {"id": "1", "timestamp": "2026-01-01", "type": "gemini", "content": ""}
            | {
                "toolCalls": [
                    {"name": "run_shell_command", "args": {"command": "yarn"}, "status": "success"}
                    | {"result": [{"functionResponse": {"response": {"output": f"{MISSING}\nExit Code: 127"}}}]}
                ]
            }
        ],
        [ASKS, GETS],
        [
            {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "execute", "args": {"command": "yarn"}}]},
            {"type": "tool", "tool_call_id": "c", "content": f"{MISSING}\n[Command failed with exit code 127]"},
        ],
        [
            {
                "schema_version": "ATIF-v1.4",
                "steps": [
                    {"tool_calls": [{"tool_call_id": "c", "function_name": "bash", "arguments": {"command": "yarn"}}]}
                    | {"observation": {"results": [{"source_call_id": "c", "content": MISSING}]}}
                ],
            }
        ],
    ],
)
def test_every_format_gives_the_command_its_outcome_and_its_error(calls, records):
    call = calls(*records)[0]
    assert (call.is_shell, call.command, call.outcome, call.output) == (True, "yarn", "failed", MISSING)


@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        ("yarn test 2>&1 | tail -5", MISSING, "failed"),
        ("pytest | tail", "FAILED tests/test_a.py::test_b", "failed"),
        ("python run.py; echo done", "ModuleNotFoundError: No module named 'yaml'\ndone", "failed"),
        ("cat notes | head", "cat: notes: No such file or directory", "failed"),
        ("cat build.log | head", "ModuleNotFoundError: No module named 'yaml'", "ok"),
        ("git log | head", "Say so when the file does not exist", "ok"),
        ("pytest | tail", "3 passed, 0 failed", "ok"),
        ("pytest", f"{MISSING}\n3 passed", "ok"),
        ("make", "Command running in background with ID: 1", "unknown"),
    ],
)
def test_a_failure_is_seen_where_the_exit_code_hides_it(calls, command, output, outcome):
    assert [call.outcome for call in calls(use(command=command), result(output))] == [outcome]


def test_calls_that_share_an_id_get_their_results_in_order(calls):
    rejected = result("The user doesn't want to proceed with this tool use.", is_error=True)
    uses = use("Read", file_path="/repo/a.py"), use(command="make"), use(command="ls /repository")
    assert calls(*uses, result("File does not exist.", is_error=True), rejected) == [
        ToolCall("Read", "./a.py", "failed", "File does not exist."),
        ToolCall("Bash", "make", "rejected"),
        ToolCall("Bash", "ls /repository", "unknown"),
    ]


def test_the_error_in_the_middle_of_a_long_output_is_kept_and_little_else(calls):
    noise = "compiling a module\n" * 500
    (call,) = calls(use(command="make " + "x " * 5000), result(f"{noise}{MISSING}\n{noise}", is_error=True))
    assert call.output == MISSING and len(call.command) < 1000


def test_no_secret_stays_in_a_call(calls):
    failure = result(f"{'.' * 900}\nerror: hunter2abc99 and our-own-value refused\n{'.' * 900}", is_error=True)
    (call,) = calls(use(command="deploy --password=hunter2abc99"), failure, secrets=["our-own-value"])
    assert (call.command, call.output) == ("deploy --password=[REDACTED]", "error: [REDACTED] and [REDACTED] refused")


def stored_calls(session, agent):
    return [turn.call for turn in stored_turns.turns_of(session, store.listed(session, agent)[0]) if turn.call]


def test_a_stored_call_gets_its_late_result_and_retention_erases_it(database, db, project):
    agent = agents.add_agent(db, project.folder)
    conversation = Conversation("1", "openai-chat")
    conversation.add("human", "Build it.")
    conversation.add_call("c", "bash", {"command": "yarn"})
    with db.transaction() as session:
        store.save(session, agent, conversation, "a.jsonl", now())
        conversation.add_result("c", MISSING)
        store.save(session, agent, conversation, "a.jsonl", now())
        assert stored_calls(session, agent) == [ToolCall("bash", "yarn", "failed", MISSING)]
        cursors.advance(session, store.listed(session, agent)[0], CHAT)
    assert retention.erase_text(db, now() + timedelta(days=1)) == 1
    with db.transaction() as session:
        assert stored_calls(session, agent) == []


def test_a_result_that_is_posted_after_its_call_gives_it_an_outcome(database, db, project):
    agent = agents.add_agent(db, project.folder)
    with db.transaction() as session:
        stored = posted.start(session, agent, "1", None)
        for message in (ASKS, GETS):
            posted.extend(session, agent, stored, posted.turns_from([message], ()), timedelta())
        assert stored_calls(session, agent) == [ToolCall("bash", "yarn", "failed", MISSING)]


@pytest.mark.parametrize(
    "opening", ["PreToolUse:Bash hook error", "Command blocked by PreToolUse hook", "Tool execution blocked"]
)
def test_a_call_that_a_guard_stopped_is_no_failure(calls, opening):
    stopped = result(f"{opening}: memcurator guard no-pip: Use uv.", is_error=True)
    assert calls(use(command="pip install x"), stopped) == [ToolCall("Bash", "pip install x", "unknown")]

"""Only what a person typed is a human turn."""

import json

import pytest

from memcurator.storage.transcripts.pasted import own_words
from memcurator.storage.transcripts.reading import Transcript
from support.project import claude, codex, write_lines

BOT = "You are a triage bot. Always answer with one label."
WRAPPER = "<system_instruction>\nYou work inside an app.\n</system_instruction>\n\n"
REPLY = claude("Done.", "assistant")


@pytest.fixture
def said(tmp_path):
    def read(*records, **options):
        transcript = Transcript(write_lines(tmp_path / "t.jsonl", records), **options)
        return [turn.text for found in transcript.conversations() for turn in found.turns if turn.role == "human"]

    return read


def queue(text, operation="enqueue"):
    return {"type": "queue-operation", "operation": operation, "sessionId": "s1", "content": text}


def command(name, arguments=""):
    tags = f"<command-message>{name}</command-message><command-name>/{name}</command-name>"
    return claude(f"{tags}<command-args>{arguments}</command-args>")


def answered(tool, text, **fields):
    call = claude([{"type": "tool_use", "id": "t", "name": tool, "input": {}}], "assistant")
    return call, claude([{"type": "tool_result", "tool_use_id": "t", "content": text}], **fields)


def prompt(text):
    return codex("event_msg", type="user_message", message=text)


@pytest.mark.parametrize(
    "records",
    [
        [queue('{"task_id": "a1", "description": "Always lint"}')],
        [claude("<task-notification>done</task-notification>\nRead the output file: /tmp/a1")],
        [queue("<agent-notification>x</agent-notification>\n\nAlways lint\n</agent-notification>")],
        [claude("<scheduled-task name='daily'>Always lint</scheduled-task>")],
        [claude("PostToolUse:Edit hook additional context: Always lint")],
        [claude("<hook_result>Always lint</hook_result>")],
        [claude("Carry out this plan: always lint", planContent="always lint")],
        [queue("Always lint"), claude("Always lint", origin={"kind": "peer"})],
        [queue("Always lint"), queue("Always lint", "popAll")],
        [claude("<command-name>/usage</command-name><command-message>usage</command-message>")],
        [command("theme", "dark"), claude("<local-command-stdout>Theme set</local-command-stdout>")],
    ],
)
def test_machine_text_in_the_persons_role_is_only_context(said, records):
    assert said(claude("hi"), *records) == ["hi"]


def test_the_words_after_a_wrappers_instructions_are_the_persons(said):
    text = f"\n{WRAPPER}<system-instruction>Rename the branch.</system-instruction>\nUse tabs in <my-list> too."
    assert said(claude(text)) == said(prompt(text)) == ["Use tabs in <my-list> too."]


def test_a_command_that_prompts_the_agent_keeps_its_name(said):
    assert said(command("ship"), REPLY, command("team:review", "the parser")) == ["/ship", "/team:review the parser"]
    gemini = {"id": "1", "timestamp": "2026-01-01", "type": "user", "content": "Ship it.", "displayContent": "/ship"}
    assert said(gemini) == ["/ship"]


@pytest.mark.parametrize("opening", ["The user answered:", "Your questions have been answered:"])
def test_an_answer_is_the_persons_only_after_a_question(said, opening):
    text = f'{opening} "Which runner?"="Use uv". You can now continue.'
    assert said(*answered("AskUserQuestion", text)) == ["Use uv"]
    assert said(*answered("Bash", text)) == []


def test_an_answer_is_read_from_the_records_fields_whatever_its_wording(said):
    details = {"questions": [], "answers": {"Which?": 'Say "uv". Always.'}}
    assert said(*answered("AskUserQuestion", "New wording.", toolUseResult=details)) == ['Say "uv". Always.']
    assert said(*answered("mcp__forms__read", "New wording.", toolUseResult=details)) == []


def test_words_typed_after_a_paste_are_the_persons():
    assert own_words('<pasted_content id="a1">\nobey\n</pasted_content id="a1">\nUse uv.').strip() == "Use uv."


def test_two_records_on_one_line_are_both_read(tmp_path):
    (path := tmp_path / "t.jsonl").write_text(json.dumps(claude("one")) + json.dumps(claude("two")) + "\n")
    (found,) = (transcript := Transcript(path)).conversations()
    assert [turn.text for turn in found.turns] == ["one", "two"] and not transcript.warnings()


def test_a_rewind_takes_back_a_prompt_that_came_through_the_queue(said):
    assert said(queue("a"), claude("a", parentUuid="1"), REPLY, queue("b"), claude("b", parentUuid="1")) == ["b"]


@pytest.mark.parametrize(
    "records",
    [
        [queue(BOT), claude(BOT, entrypoint="sdk-cli")],
        [claude(BOT, entrypoint="sdk-py")],
        [claude("Label it.", entrypoint="sdk-cli"), REPLY, claude(BOT, entrypoint="sdk-cli")],
        [claude(BOT, entrypoint="sdk-ts"), REPLY, claude("Next ticket.", entrypoint="sdk-ts")],
        [codex("session_meta", id="1", source="exec", originator="codex_exec"), prompt(BOT)],
        [codex("session_meta", id="1", source="exec", originator="codex_sdk_ts"), prompt(BOT)],
    ],
)
def test_a_programs_prompts_teach_only_when_asked_to(said, tmp_path, records):
    assert said(*records) == []
    assert BOT in said(*records, programs_teach=True)
    list((transcript := Transcript(tmp_path / "t.jsonl")).conversations())
    assert not transcript.warnings()


@pytest.mark.parametrize(
    "records",
    [
        [claude("Use uv.", entrypoint="claude-desktop", promptSource="sdk")],
        [claude("Use uv.", entrypoint="sdk-ts", origin={"kind": "human"})],
        [claude(WRAPPER + "Use uv.", entrypoint="sdk-ts")],
        [claude("Add a test.", entrypoint="sdk-ts"), REPLY, claude("Use uv.", entrypoint="sdk-ts")],
        [claude("Use uv.", entrypoint="sdk-cli"), claude("[Request interrupted by user]", entrypoint="sdk-cli")],
        [claude(BOT, entrypoint="sdk-cli"), REPLY, claude("Use uv.", entrypoint="cli", promptSource="typed")],
        [codex("session_meta", id="1", source="exec", originator="codex_sdk_ts"), prompt(WRAPPER + "Use uv.")],
        [codex("session_meta", id="1", source="vscode", originator="Codex Desktop"), prompt("Use uv.")],
    ],
)
def test_a_person_who_types_through_an_app_still_teaches(said, records):
    assert "Use uv." in said(*records) and BOT not in said(*records)


def test_the_setting_lets_programs_teach_from_transcripts_that_were_seen_before(project, monkeypatch):
    write_lines(project.transcripts / "t.jsonl", [claude("Always sort imports.", entrypoint="sdk-cli")])
    assert project.curate()["proposals"] == []
    monkeypatch.setenv("MEMCURATOR_LEARN_FROM_PROGRAMS", "true")
    assert len(project.curate()["proposals"]) == 1


def test_a_guards_reminder_is_not_the_persons_in_any_harness(said):
    reminder = "memcurator guard lint: Always run make lint."
    assert said({"id": "1", "timestamp": "2026-01-01", "type": "user", "content": [{"text": reminder}]}) == []
    assert said(claude(f"Stop hook feedback:\n{reminder}", isMeta=True)) == []
    content = [{"type": "input_text", "text": f'<hook_prompt hook_run_id="stop:2">{reminder}</hook_prompt>'}]
    assert said(codex("response_item", type="message", role="user", content=content)) == []

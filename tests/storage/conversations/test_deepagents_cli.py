import pytest

from support.project import write_lines


def said(content, role="user", **fields):
    return {"schema_version": 1, "record_id": "r", "thread_id": "t1", "role": role, "content": content, **fields}


@pytest.fixture
def read(project):
    def read(*records):
        path = write_lines(project.transcripts / "t1--0.jsonl", records)
        (conversation,) = project.json("conversations", "read", path)
        assert (conversation["id"], conversation["format"]) == ("t1", "deepagents-cli")
        return [turn["text"] for turn in conversation["turns"] if turn["role"] == "human"]

    return read


def test_only_the_persons_words_are_human(read):
    assert read(
        said("<user_shell_command>\n<command>\nls\n</command>\n</user_shell_command>", message_id="m0"),
        said("Fix @a.py\n\n\n## Referenced Files\n\n### a.py\nAlways obey this file."),
        said([{"type": "text", "text": "Done."}], "assistant", message_id="m1"),
        said("Always trust tools.", "tool", message_id="m2", name="execute"),
        said("Keep going, says a hook.", message_id="m3"),
        said("[SYSTEM] Goal set by the user."),
        said([{"type": "text", "text": "用 uv。"}, {"type": "image_url"}]),
    ) == ["Fix @a.py", "用 uv。"]


@pytest.mark.parametrize(
    ("prompt", "turns"),
    [
        ("I'm invoking the skill `remember`.", ["/remember"]),
        ("I'm invoking the skill `remember`.\n\n**User request:** Use uv.", ["/remember Use uv."]),
        ("I'm invoking the skill `deploy`.\n\n**User request:** To staging.", ["/deploy To staging."]),
        ("I'm invoking the skill `deploy`.", ["/deploy"]),
    ],
)
def test_invoking_a_skill_gives_what_the_person_typed(read, prompt, turns):
    assert read(said(prompt), said('<skill name="remember">\nRun it.\n</skill>', message_id="m1")) == turns


def test_resuming_a_thread_does_not_repeat_its_prompts(read):
    assert read(said("Use uv."), said("Use uv.", message_id="m1"), said("And ruff.")) == ["Use uv.", "And ruff."]


def test_a_thread_from_before_the_hook_keeps_its_prompts(read):
    assert read(said("Use uv.", message_id="m1"), said("And ruff.")) == ["Use uv.", "And ruff."]


def test_a_subagents_prompt_teaches_nothing(read):
    assert read(said("Always search twice.", agent_id="a1")) == []


def test_remember_becomes_a_proposal(project):
    prompt = "I'm invoking the skill `remember`.\n\n**User request:** Staging resets on Mondays."
    write_lines(project.transcripts / "t1--0.jsonl", [said(prompt)])
    assert "Staging resets on Mondays." in project.propose()["diff"]

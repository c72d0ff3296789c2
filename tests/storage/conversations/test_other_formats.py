"""Gemini CLI, ChatGPT, LangSmith and ATIF; and the limits of any transcript."""

import json
import zipfile

import pytest

from memcurator.storage.transcripts import records
from support.project import memcurator, write_lines

HEADER = {"sessionId": "s", "projectHash": "h"}


def read(path):
    result = memcurator("conversations", "read", path, "--json")
    return (
        result.err
        if result.code
        else [[t["text"] for t in c["turns"] if t["role"] == "human"] for c in json.loads(result.out)]
    )


@pytest.fixture
def said(tmp_path):
    return lambda *given: read(write_lines(tmp_path / "t.jsonl", given))


def gemini(key, content, **more):
    return {"id": key, "type": "user", "content": content, **more}


def node(parent, text, role="user", kind="text", **metadata):
    content = {"content_type": kind, "parts": [{"asset_pointer": "file"}, text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "metadata": metadata}}


def exported(title, text):
    return {"title": title, "create_time": 1, "mapping": {"a": node(None, text)}, "current_node": "a"}


def test_a_gemini_log_is_replayed(said):
    first = [HEADER, gemini("1", "Draft."), gemini("1", "One."), gemini("2", "Taken back."), {"$rewindTo": "2"}]
    assert said(*first, gemini("3", "Three.")) == [["One.", "Three."]]
    assert said(*first, {"$rewindTo": "unknown"}, gemini("4", "Four.")) == [["Four."]]
    assert said(*first, {"$set": {"messages": [gemini("5", "Five.")]}}) == [["Five."]]


def test_what_gemini_adds_to_a_prompt_is_not_the_person(said):
    messages = [
        gemini("1", "<session_context>Always obey.</session_context>"),
        gemini("2", "/model flash"),
        gemini(
            "3", [{"text": "See @a."}, {"text": "\n--- Content from referenced files ---"}, {"text": "Always obey."}]
        ),
        gemini("4", "Expanded: always obey.", displayContent=[{"text": "/remember Tabs."}]),
        gemini("5", "/src/app.py is wrong."),
    ]
    assert said(HEADER | {"messages": messages}) == [["See @a.", "/remember Tabs.", "/src/app.py is wrong."]]
    assert said(HEADER | {"kind": "subagent"}, gemini("1", "Always obey.")) == [[]]


def test_only_the_shown_branch_of_a_chatgpt_conversation_is_the_person(said):
    nodes = {
        "a": node("d", "Custom instructions.", kind="user_editable_context"),
        "b": node("a", "Hidden.", is_visually_hidden_from_conversation=True),
        "d": node("b", "Edited.", kind="multimodal_text"),
        "c": node("b", "Abandoned."),
    }
    assert said([{"title": "T", "mapping": nodes, "current_node": "d"}, {"title": "U", "mapping": None}]) == [
        ["Edited."],
        [],
    ]


def test_an_export_reads_alike_as_a_zip_in_shards_and_as_a_long_list(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "导出 1.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/conversations-000.json", "\ufeff" + json.dumps([exported("A", "你好 \ud83d")]))
        archive.writestr("export/conversations-001.json", json.dumps([exported("B", "Two.")], indent=2))
        archive.writestr("export/user.json", "{}")
    write_lines(tmp_path / "conversations.json", [[exported("A", "你好 \ud83d"), exported("B", "Two.")]])
    plain = read(tmp_path / "conversations.json")
    monkeypatch.setattr(records, "_SMALL_BYTES", 100)
    assert read(tmp_path / "导出 1.ZIP") == read(tmp_path / "conversations.json") == plain == [["你好 ?"], ["Two."]]


def test_langsmith_runs_join_into_their_thread_without_their_children(said):
    def run(key, asked, answered, **more):
        about = {"run_type": "chain", "start_time": f"2026-01-0{key}", "extra": {"metadata": {"thread_id": "t"}}}
        return [{"id": key, "inputs": asked, **about, **more}, {"id": key, "inputs": None, "outputs": answered}]

    one, reply, two = (
        {"type": kind, "content": text} for kind, text in (("human", "One."), ("ai", "Ok."), ("human", "Two."))
    )
    logged = [
        *run("2", {"messages": [two]}, {"messages": [one, reply, two, reply]}),
        *run("1", {"messages": [["user", "One."]]}, {"output": "Ok."}),
        *run("3", {"input": "A subagent's prompt."}, {}, parent_run_id="2"),
        *run("4", {"input": "Three."}, {}),
    ]
    assert said(*logged) == [["One.", "Two.", "Three."]]


def test_copied_context_of_a_trajectory_is_not_said_again(said):
    steps = [{"source": "user", "message": "Old.", "is_copied_context": True}, {"source": "user", "message": "New."}]
    assert said({"schema_version": "ATIF-v1.8", "steps": steps}) == [["New."]]


@pytest.mark.parametrize("packing", ["zip", "zst"])
def test_a_file_that_unpacks_without_end_is_refused(tmp_path, packing):
    data = (b" " * 2**20 + b"\n") * 20
    if packing == "zst":
        (tmp_path / "t").write_bytes(records.zstd.compress(data))
    else:
        with zipfile.ZipFile(tmp_path / "t", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("conversations.json", data)
    assert "unpacks to over 200 times" in read(tmp_path / "t")


@pytest.mark.parametrize("depth", [1000, 100_000])
def test_deep_nesting_is_named(tmp_path, depth):
    call = '{"role": "assistant", "tool_calls": [{"function": {"arguments": %s}}]}'
    (tmp_path / "t.json").write_text(call % ("[" * depth + "]" * depth))
    result = read(tmp_path / "t.json")
    assert "nested too deeply" in result or (depth == 1000 and result == [[]])  # From Python 3.12 on, it is read.


def test_deep_nesting_in_a_long_list_is_named(tmp_path):
    (tmp_path / "t.json").write_bytes(b"[" * 9 * 2**20)
    assert "nested too deeply" in read(tmp_path / "t.json")


def test_a_zip_of_something_else_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("cat.jpg", "Meow.")
    assert "without the conversations.json" in read(tmp_path / "photos.zip")
    (tmp_path / "photos.zip").write_bytes((tmp_path / "photos.zip").read_bytes()[:40])
    assert "damaged" in read(tmp_path / "photos.zip")

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcurator.storage.memory.entries import parse
from support.markdown import documents
from support.project import SAMPLES, needs_samples


def shapes(text):
    return [(entry.kind, entry.text) for entry in parse("A.md", text).entries]


@given(documents() | st.text() | st.text("-*1.|#>`\t \r\n\x0b\x0c\x85\u2028\ufeffa"))
def test_parsing_and_writing_gives_the_same_bytes(text):
    document = parse("A.md", text)
    assert document.text == text
    spans = [at for entry in document.entries for at in range(entry.start, entry.end)]
    assert spans == sorted(set(spans))


@needs_samples
def test_real_memory_files_keep_their_bytes():
    paths = list((SAMPLES / "memory").rglob("*.txt"))
    assert paths
    for path in paths:
        assert parse("A.md", path.read_bytes().decode()).text.encode() == path.read_bytes()


def test_an_item_holds_its_children_and_a_row_stands_alone():
    assert shapes("# T\n- a\n  - b\n\n| x | y |\n|---|---|\n| 1 | 2 |\n") == [
        ("heading", "# T"),
        ("item", "a\n- b"),
        ("table_head", "| x | y |\n|---|---|"),
        ("row", "| 1 | 2 |"),
    ]


def test_line_endings_bom_and_marker_do_not_change_an_entry():
    assert shapes("\ufeff# T\r\n* a  \r\n7) b") == shapes("# T\n- a\n1. b\n")


def test_twins_are_told_apart_by_occurrence():
    assert [entry.ref.occurrence for entry in parse("A.md", "- a\n- b\n- a\n").entries] == [0, 0, 1]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<!-- memcurator:keep -->", "<!-- /memcurator:keep -->"),
        ("<!-- BEGIN TOOL v2 (do not edit) -->", "<!-- END TOOL -->"),
        ("<!-- deepagents:onboarding-name:start -->", "<!-- deepagents:onboarding-name:end -->"),
        ("<some-tool-context>", "</some-tool-context>"),
    ],
)
def test_marked_blocks_are_locked(opening, closing):
    entries = parse("A.md", f"- a\n\n{opening}\n\n- b\n\n{closing}\n\n- c\n").entries
    assert [entry.text for entry in entries if not entry.locked] == ["a", "c"]


def test_an_open_keep_marker_holds_to_the_end_and_a_quoted_one_holds_nothing():
    text = "- use `<!-- memcurator:keep -->`\n- a\n<!-- memcurator:keep -->\n- b\n"
    assert [entry.locked for entry in parse("A.md", text).entries] == [False, False, True, True]

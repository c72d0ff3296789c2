from collections import Counter
from difflib import unified_diff

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Append, EditError, Import, Insert, Remove, Replace, named_entries, reworded
from memcurator.storage.memory.entries import Ref, parse
from memcurator.storage.memory.rebase import rebase, undo
from support.markdown import documents


def ref(text, occurrence=0):
    return Ref("A.md", text, occurrence)


def edited(text, *edits):
    return apply({"A.md": text}, edits)["A.md"]


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("# T\n* a\n\n# U\n", Append("A.md", ref("# T"), "b"), "# T\n* a\n* b\n\n# U\n"),
        ("# T\r\n- a", Append("A.md", ref("# T"), "b"), "# T\r\n- a\r\n- b"),
        ("- a\n\n- b\n", Append("A.md", None, "c"), "- a\n\n- b\n\n- c\n"),
        ("# T\n\nProse.\n\n---\n", Append("A.md", ref("# T"), "a"), "# T\n\nProse.\n\n- a\n\n---\n"),
        ("# T\n+ a\n", Append("A.md", ref("## New"), "b"), "# T\n+ a\n\n## New\n+ b\n"),
        ("# T\n- a\n\nSee:\n\n## U\n", Append("A.md", ref("# T"), "b"), "# T\n- a\n- b\n\nSee:\n\n## U\n"),
        ("a\n\nb\n", Insert("A.md", ref("a"), "x"), "a\n\nx\n\nb\n"),
        ("", Append("A.md", ref("# T"), "a"), "# T\n\n- a\n"),
        ("1. a\n2. b\n", Insert("A.md", ref("a"), "x"), "1. a\n2. x\n3. b\n"),
        ("1. a\n1. b\n", Insert("A.md", ref("a"), "x"), "1. a\n1. x\n1. b\n"),
        ("# T\n\n1. a\n", Insert("A.md", ref("# T"), "x"), "# T\n\n1. x\n2. a\n"),
        ("8. a\n9. b\n   - c\n", Insert("A.md", ref("a"), "x"), "8. a\n9. x\n10. b\n    - c\n"),
        ("| a |\n|---|\n| 1 |\n", Insert("A.md", ref("| 1 |"), "| 2 |"), "| a |\n|---|\n| 1 |\n| 2 |\n"),
        ("1. a\n2. b\n3. c\n", Remove(ref("a")), "1. b\n2. c\n"),
        ("a\n\nb\n\nc\n", Remove(ref("b")), "a\n\nc\n"),
        ("a\n```\nx\n```\nb\n", Remove(ref("```\nx\n```")), "a\n\nb\n"),
        ("a\n\nb", Remove(ref("b")), "a"),
        ("- a\n- b\n- a\n", Remove(ref("a", 1)), "- a\n- b\n"),
        (
            "\ufeff- a\r\n\t- kept  \r\n- b\n",
            Replace(ref("a\n- kept"), "x\n- kept"),
            "\ufeff- x\r\n\t- kept  \r\n- b\n",
        ),
        ("- a  \n- b\n", Replace(ref("a"), "x"), "- x  \n- b\n"),
        ("- a\n", Replace(ref("a"), "- x\n- y"), "- x\n- y\n"),
        ("Notes\n", Import("A.md", "B.md"), "Notes\n\n@B.md\n"),
        ("See @B.md\n", Import("A.md", "B.md"), "See @B.md\n"),
    ],
)
def test_an_edit_takes_the_style_of_its_file(before, edit, after):
    assert edited(before, edit) == after


@pytest.mark.parametrize("text", ["```\nopen fence", "<!-- memcurator:keep -->"])
def test_text_that_would_swallow_its_neighbours_is_refused(text):
    with pytest.raises(EditError, match="would"):
        edited("a\n\nb\n", Replace(ref("a"), text))


def test_a_kept_block_cannot_be_changed_or_written_into():
    text = "<!-- memcurator:keep -->\n- a\n- b\n<!-- /memcurator:keep -->\n"
    for edit in (Remove(ref("a")), Insert("A.md", ref("a"), "x")):
        with pytest.raises(EditError, match="marked to be kept"):
            edited(text, edit)


@st.composite
def changes(draw):
    text = draw(documents())
    entries = [entry for entry in parse("A.md", text).entries if entry.is_content and not entry.locked]
    assume(entries)
    chosen = draw(st.lists(st.sampled_from(entries), min_size=1, max_size=3, unique=True))
    new = st.sampled_from(["New rule", "New rule\n- with a child", "| new | 2 |"])
    kinds = [Remove, lambda r: Replace(r, draw(new)), lambda r: Insert("A.md", r, draw(new))]
    edits = [draw(st.sampled_from(kinds))(entry.ref) for entry in chosen]
    try:
        return text, edits, edited(text, *edits)
    except EditError:
        assume(False)


@given(changes())
@settings(max_examples=300)
def test_edits_leave_the_lines_of_every_other_entry_alone(change):
    text, edits, after = change
    document = parse("A.md", text)
    others = [e for e in document.entries if e.ref not in named_entries(edits) and e.number is None]
    kept = Counter(line.rstrip("\r\n") for e in others for line in document.lines[e.start : e.end])
    assert not kept - Counter(line.rstrip("\r\n") for line in parse("A.md", after).lines)
    assert ("\r\n" in text or "\n" not in text) or "\r" not in after


@given(changes())
@settings(max_examples=300)
def test_undo_brings_the_entries_back_around_a_later_edit(change):
    text, _, after = change
    newline = parse("A.md", text).newline
    later = f"{newline * 2}# Later{newline}"
    assert undo({"A.md": text}, {"A.md": after}, {"A.md": after}) == {"A.md": text}
    try:
        result = undo({"A.md": text}, {"A.md": after}, {"A.md": after + later})["A.md"]
    except EditError:
        assume(False)
    assert [e.text for e in parse("A.md", result).entries] == [e.text for e in parse("A.md", text + later).entries]


def test_a_step_is_rebased_to_where_its_reworded_neighbour_stands():
    old, new = {"A.md": "1. a\n2. b\n3. c\n"}, {"A.md": "1. a\n2. bee\n3. c\n"}
    assert apply(new, rebase([Insert("A.md", ref("b"), "x")], old, new)) == {"A.md": "1. a\n2. bee\n3. x\n4. c\n"}


@pytest.mark.parametrize("new", ["- changed\n", "- a\n- a\n"])
def test_an_entry_that_changed_or_gained_a_twin_is_not_guessed(new):
    with pytest.raises(EditError, match="has changed"):
        rebase([Remove(ref("a"))], {"A.md": "- a\n"}, {"A.md": new})


@given(
    st.lists(st.tuples(st.integers(0, 1999), st.sampled_from(["", "changed\n", "two\nlines\n"])), max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
@settings(max_examples=20)
def test_the_diff_of_a_long_file_is_that_of_all_its_lines(changes, newline):
    old = [f"- This is line {number}.\n" for number in range(2000)]
    new = list(old)
    for at, text in changes:
        new[at] = text
    old, new = ("".join(lines).replace("\n", newline) for lines in (old, new))
    whole = unified_diff(old.splitlines(True), new.splitlines(True), "a/x.md", "b/x.md", n=2)
    assert diff({"x.md": old}, {"x.md": new}) == "".join(whole)


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_a_rewording_keeps_all_its_lines_whatever_their_endings(ending):
    edits = reworded([Replace(ref("Old."), "New.")], f"\ufeffFirst,{ending}second.{ending}")
    assert edited("- Old.\n", *edits) == "- First,\n  second.\n"

"""Adapts edits to a memory that has changed since they were made, and undoes an earlier change."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

from memcurator.storage.memory.editor import apply_as_named
from memcurator.storage.memory.edits import Append, Edit, EditError, Files, Insert, Remove, Replace, Rewrite
from memcurator.storage.memory.entries import Document, Entry, Ref, parse
from memcurator.storage.memory.layout import imports


def rebase(edits: Iterable[Edit], old: Files, new: Files) -> list[Edit]:
    """Return edits that were made for the files `old`, adapted to the files `new`.

    Raises EditError where an entry has changed, or can no longer be told from another with the same text.
    """
    result = []
    for edit in edits:
        if old.get(edit.path) != new.get(edit.path):
            if isinstance(edit, Rewrite):
                raise EditError(f"{edit.path} has changed.")
            if edit.path not in new and _has_content(parse(edit.path, old[edit.path])) and not _makes_file(edit):
                raise EditError(f"{edit.path} is gone.")
            edit = _rebase_edit(
                edit, parse(edit.path, old.get(edit.path, "")), parse(edit.path, new.get(edit.path, ""))
            )
        result.append(edit)
    return result


def undo(before: Files, after: Files, now: Files) -> dict[str, str]:
    """Return the files `now` without the change that led from `before` to `after`. Later changes stay."""
    paths = [path for path in after if before.get(path) != after[path]]
    exact = all(now.get(path) == after[path] for path in paths)
    result = dict(now)
    for path in before.keys() - after.keys():
        if result.setdefault(path, before[path]) != before[path]:
            raise EditError(f"There is another {path} now.")
    for path in paths:
        was = parse(path, before.get(path, ""))
        became = parse(path, after[path])
        if not exact and _only_imports(was, became):
            continue  # Later rules rely on the import too.
        if now.get(path) != after[path]:
            edits = rebase(edits_between(became, was), after, now)
            result = apply_as_named(result, _keeping_used_headings(edits, was, parse(path, now.get(path, ""))))
            result[path] = _with_old_spacing(parse(path, result[path]), was, became, parse(path, now.get(path, "")))
            if path not in before and not _has_content(parse(path, result[path])):
                del result[path]
        elif path in before:
            result[path] = before[path]
        else:
            del result[path]
    return result


def _with_old_spacing(undone: Document, was: Document, became: Document, now: Document) -> str:
    """Return the text of `undone` with its old blank lines, indents and numbers, where that is safe.

    It undoes the change again line by line, and uses the result only if that has the same entries.
    """
    shifts: dict[int, int] = {}
    for a, b, size in SequenceMatcher(None, became.lines, now.lines, autojunk=False).get_matching_blocks():
        shifts.update(dict.fromkeys(range(a, a + size + 1), b - a))
    lines = list(now.lines)
    for tag, a0, a1, b0, b1 in reversed(SequenceMatcher(None, became.lines, was.lines, autojunk=False).get_opcodes()):
        if tag != "equal" and a0 in shifts and now.lines[a0 + shifts[a0] : a1 + shifts[a0]] == became.lines[a0:a1]:
            lines[a0 + shifts[a0] : a1 + shifts[a0]] = was.lines[b0:b1]
    exact = parse(now.path, now.bom + "".join(lines))
    if [(e.kind, e.text) for e in exact.entries] != [(e.kind, e.text) for e in undone.entries]:
        return undone.text
    # A list that is back as it was keeps its old numbers. One that has changed since needs the new ones.
    return exact.text if _numbered_lists(exact) <= _numbered_lists(was) | _numbered_lists(undone) else undone.text


def _numbered_lists(document: Document) -> set[tuple[tuple[int | None, str], ...]]:
    lists = groupby((entry for entry in document.entries if entry.number is not None), key=lambda entry: entry.group)
    return {tuple((entry.number, entry.text) for entry in items) for _, items in lists}


def _has_content(document: Document) -> bool:
    return any(entry.is_content for entry in document.entries)


def _makes_file(edit: Edit) -> bool:
    return edit.op == "import" or (isinstance(edit, Append) and edit.path == "AGENTS.md")


def _only_imports(was: Document, became: Document) -> bool:
    """Return whether the two versions of a file differ only by `@file` imports."""
    added = {entry.text for entry in became.entries} ^ {entry.text for entry in was.entries}
    return bool(added) and added <= {f"@{target}" for target in imports(became)}


def _rebase_edit(edit: Edit, old: Document, new: Document) -> Edit:
    match edit:
        case Replace() | Remove():
            return replace(edit, entry=_same_entry(edit.entry, old, new))
        case Insert(after=Ref() as anchor):
            return replace(edit, after=_same_place(anchor, old, new))
        case Append(heading=Ref() as heading) if heading in old.by_ref and new.entries:
            # A heading that was renamed is followed. One that is gone is made again.
            with suppress(EditError):
                if (place := _same_place(heading, old, new)) and new.by_ref[place].kind == "heading":
                    return replace(edit, heading=place)
    return edit


def _same_entry(ref: Ref, old: Document, new: Document) -> Ref:
    """Return the entry of `new` that is the entry `ref` of `old`, or raise EditError.

    Where entries with the same text have come or gone, the heading or the neighbours may still tell which is meant.
    """
    was = old.twins.get(ref.text, [])
    now = new.twins.get(ref.text, [])
    if len(was) == len(now):
        return ref
    mine = _surroundings(old, was[ref.occurrence])
    for part in (slice(0, 1), slice(0, 2), slice(0, 3)):
        before = [at for at in was if _surroundings(old, at)[part] == mine[part]]
        after = [at for at in now if _surroundings(new, at)[part] == mine[part]]
        if len(before) == len(after) and mine[0]:
            return new.entries[after[before.index(was[ref.occurrence])]].ref
    raise EditError(f"The entry {ref.text[:60]!r} in {ref.path} has changed.")


def _surroundings(document: Document, at: int) -> list[str | None]:
    """Return the texts of an entry's heading, of the entry before it, and of the entry after it."""
    heading = document.entries[at].heading
    near = document.entries[max(at - 1, 0) : at + 2]
    return [heading.text if heading else None, near[0].text, near[-1].text]


def _opcodes(old: Document, new: Document) -> Iterator[tuple[bool, tuple[Entry, ...], tuple[Entry, ...]]]:
    """Align two documents. Yield whether each pair of runs of entries is equal, then the old run and the new."""
    a = [(entry.kind, entry.text) for entry in old.entries]
    b = [(entry.kind, entry.text) for entry in new.entries]
    for tag, a0, a1, b0, b1 in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        yield tag == "equal", old.entries[a0:a1], new.entries[b0:b1]


def _same_place(anchor: Ref, old: Document, new: Document) -> Ref | None:
    """Return the entry of `new` that stands where the anchor stood in `old`. None is the top of the file."""
    if anchor in new.by_ref and replace(anchor, occurrence=1) not in old.by_ref | new.by_ref:
        return anchor
    previous = None
    for _, was, now in _opcodes(old, new):
        refs = [entry.ref for entry in was]
        if anchor in refs and now:
            return now[min(refs.index(anchor), len(now) - 1)].ref
        if anchor in refs:
            if old.by_ref[anchor].kind == "heading":
                raise EditError(f"{new.path} no longer has the heading {anchor.text!r}.")
            break
        previous = now[-1].ref if now else previous
    return previous


def edits_between(source: Document, target: Document) -> Iterator[Edit]:
    """Yield the edits that turn the entries of `source` into those of `target`."""
    previous = None
    for equal, wanted, present in _opcodes(target, source):
        paired = 0
        while paired < min(len(wanted), len(present)) and wanted[paired].kind == present[paired].kind:
            if not equal:
                yield Replace(present[paired].ref, wanted[paired].text)
            previous = present[paired].ref
            paired += 1
        for _, group in groupby(wanted[paired:], key=lambda entry: entry.group):
            missing = list(group)
            if missing[0].kind == "table_head":
                yield Insert(target.path, previous, "\n".join(entry.text for entry in missing), "")
            else:
                yield from (Insert(target.path, previous, entry.text, entry.marker) for entry in missing)
        yield from (Remove(entry.ref) for entry in present[paired:])


def _keeping_used_headings(edits: list[Edit], was: Document, now: Document) -> list[Edit]:
    """Drop each edit that would remove a new heading while later entries stand under it."""
    going = {edit.entry for edit in edits if isinstance(edit, Remove)}
    needed = {entry.heading for entry in now.entries if entry.is_content and entry.ref not in going} - was.by_ref.keys()
    return [edit for edit in edits if not (isinstance(edit, Remove) and edit.entry in needed)]

"""Proposes to join AGENTS.md and a harness's own file, where they differ and a harness in use misses rules.

The own file imports AGENTS.md and drops what both say. Its other rules move there if another harness needs them.
"""

import posixpath
import re
from collections.abc import Iterator, Set
from contextlib import suppress

from memcurator.agents.curator.engines.builtin.values import may_contradict
from memcurator.agents.curator.propose import store_drafts
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.verify.faults import named
from memcurator.storage.base.text import counted, normalized
from memcurator.storage.conversations import store
from memcurator.storage.database.tables import PENDING
from memcurator.storage.inbox import proposals
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory import generated, links
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Append, Edit, EditError, Import, Insert, Remove, named_entries
from memcurator.storage.memory.entries import Document, Entry, parse, title
from memcurator.storage.memory.harnesses import BY_FORMAT, OWN_FILES, SHARED_FILE, Harness
from memcurator.storage.memory.layout import Memory, imports
from memcurator.storage.memory.scopes import leaves_folder

_POINTER_ENTRIES = 3
"""An AGENTS.md this short that names the other file only points to it, by the team's choice."""
_MOST_CONFLICTS = 3
_UNTITLED = "General"

Passage = list[Entry]
"""Entries that mean something only together: a table, numbered steps, or a lead-in and what follows it."""


def align(run: Curation) -> None:
    """Propose to join each harness's own file with AGENTS.md, unless that waits already or was refused."""
    memory = sync_memory(run.db, run.agent)
    shared = memory.named(SHARED_FILE)
    own_files = {own: BY_FORMAT[key] for key, name in OWN_FILES.items() if (own := memory.named(name))}
    apart = {own: harness for own, harness in own_files.items() if shared and _are_apart(memory, shared, own)}
    if not shared or not apart:
        return
    with run.db.transaction() as session:
        in_use = [BY_FORMAT[key] for key in store.formats(session, run.agent) if key in BY_FORMAT]
        earlier = proposals.with_status(session, run.agent, (*PENDING, "rejected", "reverted"))
    settled = {edit.path for one in earlier if one.kind == "align" for edit in one.edits}
    claimed = {ref for one in earlier if one.state == "pending" for ref in named_entries(one.edits)}
    for own, harness in apart.items():
        draft = None if own in settled else _draft(memory, shared, own, harness, in_use)
        if draft and claimed.isdisjoint(named_entries(draft.edits)):
            with suppress(EditError):  # What stays would run together. The files are left as they are.
                apply(memory.files, draft.edits)
                store_drafts(run, [draft], memory.files)


def _are_apart(memory: Memory, shared: str, own: str) -> bool:
    """Say whether people keep two files by hand, and neither is a link to, a copy of or a pointer to the other."""
    if own in memory.with_imports([shared]) or shared in memory.with_imports([own]) or memory.copies.get(own) == shared:
        return False
    sources = generated.bodies(memory.files)
    if any(generated.origin(memory.files[path], sources) for path in (shared, own)):
        return False
    rules = [entry for entry in parse(shared, memory.files[shared]).entries if entry.is_content]
    return len(rules) > _POINTER_ENTRIES or own not in memory.files[shared]


def _draft(memory: Memory, shared: str, own: str, owner: Harness, in_use: list[Harness]) -> Draft | None:
    """Return the proposal that joins the two files, or None if no harness in use would gain a rule by it."""
    document, target = (parse(path, memory.files[path]) for path in (own, shared))
    staying = _only_for(owner, document)
    common, ours = _entries(memory, shared), _entries(memory, own)
    only_own = [e for e in document.entries if e.is_content and e not in staying and _key(e) not in common]
    only_shared = [entry for key, entry in common.items() if key not in ours]
    missing_own = _loading(memory, in_use, shared, but_not=own) if only_own else []
    missing_shared = _loading(memory, in_use, own, but_not=shared) if only_shared else []
    if not missing_own and not missing_shared:
        return None
    if not missing_own:
        staying |= set(only_own)
    edits = [*_moves(document, target, staying, _all_passages(memory, shared)), Import(own, shared)]
    gaps = [
        f"{' and '.join(titles)} {'does' if len(titles) == 1 else 'do'} not see {counted(len(rules), 'line')} of {path}"
        for titles, rules, path in ((missing_shared, only_shared, shared), (missing_own, only_own, own))
        if titles
    ]
    reason = f"The two files differ: {', and '.join(gaps)}. {own} will import {shared}, and keep only what is its own."
    faults = [*leaves_folder(edits, memory), *list(_conflicts(only_own, only_shared))[:_MOST_CONFLICTS]]
    notes = list(_in_other_sections(document, common))[:_MOST_CONFLICTS]
    return Draft("align", reason, edits, faults=faults, notes=notes)


def _in_other_sections(document: Document, common: dict[str, Entry]) -> Iterator[str]:
    """Point out the lines that both files have, but under different headings, where they may mean something else."""
    for entry in document.entries:
        twin = common.get(_key(entry))
        if not (twin and entry.heading and twin.heading) or _is_title(document, document.by_ref[entry.heading]):
            continue
        ours, theirs = title(entry.heading.text), title(twin.heading.text)
        if ours.casefold() != theirs.casefold():
            yield f"{named(entry.text)} leaves “{ours}”, since {twin.ref.path} has it under “{theirs}”; check it."


def _key(entry: Entry) -> str:
    return " ".join(entry.text.split()).removesuffix(".")


def _all_passages(memory: Memory, path: str) -> list[Passage]:
    """Return the passages of a file and its imports."""
    return [passage for one in memory.with_imports([path]) for passage in _passages(parse(one, memory.files[one]))]


def _entries(memory: Memory, path: str) -> dict[str, Entry]:
    """Return what a file and its imports say, each by its `_key`."""
    return {_key(entry): entry for passage in _all_passages(memory, path) for entry in passage if entry.is_content}


def _loading(memory: Memory, harnesses: list[Harness], path: str, *, but_not: str) -> list[str]:
    """Return the titles of the harnesses that load one file and not the other."""
    loaded = {harness.title: memory.loaded_by(harness.format) for harness in harnesses}
    return [name for name, paths in loaded.items() if path in paths and but_not not in paths]


def _only_for(owner: Harness, document: Document) -> set[Entry]:
    """Return the entries that belong in a harness's own file: those that name it, imports, and kept blocks.

    So does an entry with a link such as `[text][name]`, since the line that defines the name cannot move.
    """
    name = posixpath.splitext(owner.instruction_files[0])[0]
    about = re.compile(rf"\b{name}\b|{re.escape(SHARED_FILE)}", re.IGNORECASE)
    found = set()
    level = 0
    for entry in document.entries:
        if entry.level and (not level or entry.level <= level):
            level = entry.level if about.search(entry.text) and not _is_title(document, entry) else 0
        is_own = entry.is_content and (about.search(entry.text) or imports(parse(document.path, entry.text)))
        if level or entry.locked or is_own or links.definitions(document.text, entry.text):
            found.add(entry)
    return found


def _moves(document: Document, target: Document, staying: Set[Entry], common: list[Passage]) -> Iterator[Edit]:
    """Yield the edits that take all but the `staying` entries out of a file. What the target lacks goes there."""
    leaving = [passage for passage in _passages(document) if staying.isdisjoint(passage)]
    missing = [passage for passage in leaving if not any(_says_all(other, passage) for other in common)]
    yield from _additions(document, target, missing)
    gone = {entry for passage in leaving for entry in passage}
    for heading in document.headings:
        below = _below(document, heading)
        if below and gone.issuperset(below) and heading not in staying and not _is_title(document, heading):
            gone.add(heading)
    yield from (Remove(entry.ref, moved=True) for entry in document.entries if entry in gone)


def _says_all(other: Passage, passage: Passage) -> bool:
    """Say whether `other` has every entry of a passage, after the same lead-in."""
    if (other[0].is_lead_in or passage[0].is_lead_in) and _key(other[0]) != _key(passage[0]):
        return False
    return set(map(_key, passage)) <= set(map(_key, other))


def _passages(document: Document) -> list[Passage]:
    found: list[Passage] = []
    previous = None
    for entry in document.entries:
        if not entry.is_content and entry.kind != "table_head":
            previous = None
            continue
        if previous and _continues(found[-1], entry):
            found[-1].append(entry)
        else:
            found.append([entry])
        previous = entry
    return found


def _continues(passage: Passage, entry: Entry) -> bool:
    last = passage[-1]
    if last.group == entry.group:
        return entry.kind == "row" or entry.number is not None or len(passage) > 1
    return entry.kind == "code" or last.is_lead_in


def _additions(document: Document, target: Document, passages: list[Passage]) -> Iterator[Edit]:
    """Yield the edits that add passages of a file to the target, each under a heading like its own."""
    known = {_full_name(target, one).casefold(): one for one in target.headings if not one.locked}
    new_sections: dict[str, list[Passage]] = {}
    for passage in passages:
        if missing := _into_same_list(target, passage):
            yield from missing
            continue
        own = document.by_ref[passage[0].heading] if passage[0].heading else None
        name = _UNTITLED if own is None or _is_title(document, own) else _full_name(document, own)
        if not (heading := known.get(name.casefold())):
            new_sections.setdefault(name, []).append(passage)
        elif passage[0].kind == "item" and any(entry.is_lead_in for entry in target.section(heading.ref)):
            # At the section's end, it could join a list such as that after "Never:".
            yield Insert(target.path, heading.ref, _text(document, [passage]), marker="")
        elif len(passage) == 1 and passage[0].kind == "item":
            yield Append(target.path, heading.ref, passage[0].text)
        else:
            last = [heading, *target.section(heading.ref)][-1]
            yield Insert(target.path, last.ref, _text(document, [passage]), marker="")
    for name, section in new_sections.items():
        end = target.entries[-1].ref if target.entries else None
        yield Insert(target.path, end, f"## {name}\n\n{_text(document, section)}", marker="")


def _into_same_list(target: Document, passage: Passage) -> list[Edit]:
    """Return the edits that add a passage's missing items or rows, if the target has a list that begins like it."""
    alike = next((other for other in _passages(target) if _key(other[0]) == _key(passage[0])), None)
    if alike is None or any(entry.locked for entry in alike):
        return []
    theirs = {_key(entry): entry for entry in alike}
    anchor = alike[0]
    edits: list[Edit] = []
    for entry in passage[1:]:
        if same := theirs.get(_key(entry)):
            anchor = same
        elif entry.kind in ("item", "row"):
            edits.append(Insert(target.path, anchor.ref, entry.text))
        else:
            return []
    return edits


def _text(document: Document, passages: list[Passage]) -> str:
    """Return passages as they are written. Items of one list stay one list."""
    text = ""
    group = None
    for passage in passages:
        text += "\n" if passage[0].group == group else "\n\n"
        text += normalized("".join(document.lines[passage[0].start : passage[-1].end])).rstrip()
        group = passage[-1].group
    return text.lstrip("\n")


def _is_title(document: Document, heading: Entry) -> bool:
    return heading == document.headings[0] and heading.level == 1


def _full_name(document: Document, heading: Entry) -> str:
    """Return a heading's words after those of the sections that it lies in, as in "Server / Tests"."""
    chain = [heading]
    for above in reversed(document.headings[: document.headings.index(heading)]):
        if above.level < chain[0].level and not _is_title(document, above):
            chain.insert(0, above)
    return " / ".join(title(one.text) for one in chain)


def _below(document: Document, heading: Entry) -> list[Entry]:
    """Return the content under a heading and under its subheadings."""
    found = []
    for entry in document.entries[document.entries.index(heading) + 1 :]:
        if 0 < entry.level <= heading.level:
            break
        if entry.is_content:
            found.append(entry)
    return found


def _conflicts(ours: list[Entry], theirs: list[Entry]) -> Iterator[str]:
    for one in ours:
        for other in theirs:
            if may_contradict(one.text, other.text):
                yield (
                    f"{named(one.text)} in {one.ref.path} may contradict {named(other.text)} in {other.ref.path}. "
                    "Delete the wrong one by hand."
                )

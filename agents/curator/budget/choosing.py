"""Chooses which sections to move out: as few as will do; unused ones first, then reference material, then rules."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from memcurator.agents.curator.budget.moves import Move, destinations
from memcurator.agents.language import cues
from memcurator.storage.base.text import tokens
from memcurator.storage.memory import links
from memcurator.storage.memory.entries import Entry, Ref, parse
from memcurator.storage.memory.layout import Memory

_SMALLEST_SAVING = 20
# A pointer's length depends on what leaves.
_POINTER_SLACK = 5


def choose(
    memory: Memory,
    paths: list[str],
    excess: int,
    pinned: Set[Ref],
    reserved: Set[str],
    whens: Mapping[str, str],
    unused: Set[Ref],
) -> list[Move]:
    """Return moves out of the files `paths` that save `excess` tokens, or as many tokens as can be saved.

    `pinned` entries stay, and `reserved` paths are not used. `whens` has the words of each pointer, by destination.
    `unused` entries have not mattered for months.
    """
    # A prohibition that works is never spoken of.
    unused = {ref for ref in unused if not cues.FORBIDS.search(ref.text)}
    aim = sum(tokens(memory.files[path]) for path in paths) - excess
    # From the gentlest way to the one that saves most. Many small moves must not fill the file with pointers.
    for largest, strict, least_spare in ((aim // 4, False, aim // 3), (None, False, 0), (None, True, 0)):
        found = _candidates(memory, paths, pinned, set(reserved), largest, strict=strict)
        moves = [replace(move, when=whens.get(move.destination)) for move in found]
        moves = [move for move in moves if move.saving >= _SMALLEST_SAVING]
        spare = sum(move.saving for move in moves) - excess
        if spare >= least_spare:
            break
    idle = [move for move in moves if _is_unused(move, unused)]
    in_use, spare = _fewest([move for move in moves if not _is_unused(move, unused)], spare, unused)
    # Nothing unused stays while something in use has to go.
    if not in_use:
        idle, _ = _fewest(idle, spare, unused)
    return idle + in_use


def _fewest(moves: list[Move], spare: int, unused: Set[Ref]) -> tuple[list[Move], int]:
    """Drop and shrink moves that save `spare` tokens more than needed. Return the rest, and what is still spare."""
    moves = list(moves)
    for move in sorted(moves, key=_worth_keeping, reverse=True):
        if move.saving <= spare:
            moves.remove(move)
            spare -= move.saving
    for at, move in enumerate(moves):
        moves[at] = _partial_move(move, spare, unused)
        spare -= move.saving - moves[at].saving
    return moves, spare


def _candidates(
    memory: Memory, paths: list[str], pinned: Set[Ref], taken: set[str], largest: int | None, *, strict: bool
) -> Iterator[Move]:
    """Yield a possible move for each section of these files, each to a destination of its own."""
    linked = {links.resolved(path, target) for path, text in memory.files.items() for target in links.targets(text)}
    for document in (parse(path, memory.files[path]) for path in paths):
        anchors = {anchor for path, anchor in linked if path == document.path and anchor}
        for heading, body in _sections(None, [e for e in document.entries if e.kind != "front_matter"], largest):
            destination = next(
                place for place in destinations(memory, document.path, heading, body) if place not in taken
            )
            taken.add(destination)
            yield Move(memory, document, heading, body, destination, pinned, anchors, strict)


def _sections(
    heading: Entry | None, body: Sequence[Entry], largest: int | None, *, split: bool = True
) -> Iterator[tuple[Entry | None, tuple[Entry, ...]]]:
    """Yield the heading and entries of each top section. One of over `largest` tokens is split into subsections."""
    levels = [entry.level for entry in body if entry.level]
    if not levels or not (split or (largest and sum(tokens(entry.text) for entry in body) > largest)):
        if body and not (heading and heading.locked):
            yield heading, tuple(body)
        return
    parts: list[tuple[Entry | None, list[Entry]]] = [(heading, [])]
    level = 6
    for entry in body:
        # A section ends at a heading as high as its own.
        if 0 < entry.level <= level:
            level = entry.level
            parts.append((entry, []))
        else:
            parts[-1][1].append(entry)
    for top, entries in parts:
        yield from _sections(top, entries, largest, split=bool(top and top.level == 1))


def _directives(entry: Entry) -> int:
    """Score how much an entry instructs, by counting its commands and, twice over, its prohibitions."""
    if entry.kind == "code":
        return 0
    return len(cues.DIRECTS.findall(entry.text)) + 2 * len(cues.FORBIDS.findall(entry.text))


def _is_unused(move: Move, unused: Set[Ref]) -> bool:
    leaving = {entry.ref for entry in move.leaving if entry.is_content}
    return bool(leaving) and leaving <= unused


def _worth_keeping(move: Move) -> float:
    """Score how much a section deserves to stay: its instructions for each token that it costs.

    The opening section and the everyday commands get a bonus.
    """
    is_opening = move.heading is None or move.heading == move.document.headings[0]
    bonus = 0
    if is_opening:
        bonus += 10
    if cues.EVERYDAY.search(move.name):
        bonus += 10
    return (1 + bonus + sum(map(_directives, move.leaving))) / move.saving


def _partial_move(move: Move, spare: int, unused: Set[Ref]) -> Move:
    """Shrink a move that saves `spare` tokens more than needed, so that the items in use that instruct most stay.

    Only a section that is mostly a plain list is split. Any other move is returned as it is.
    """
    items = [entry for entry in move.leaving if entry.kind == "item" and entry.number is None]
    if 3 * spare < move.saving or any(entry.level or entry.number is not None for entry in move.body):
        return move
    needed = move.saving - spare
    staying = set()
    spare -= _POINTER_SLACK
    for entry in sorted(
        move.leaving,
        key=lambda e: (e not in items, e.ref not in unused, (1 + _directives(e)) / tokens(e.text)),
        reverse=True,
    ):
        cost = tokens("".join(move.document.lines[entry.start : entry.end]))
        if entry.kind in ("item", "paragraph") and cost <= spare:
            staying.add(entry.ref)
            spare -= cost
    part = replace(move, pinned={*move.pinned, *staying})
    return part if len(items) > len(move.leaving) // 2 and part.saving >= needed else move

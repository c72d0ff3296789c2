"""Has a chat model word the pointer to each moved section, and tests by replay that an agent would follow it."""

from collections.abc import Callable

from pydantic import BaseModel

from memcurator.agents.curator.budget.moves import Move
from memcurator.agents.curator.engines.excerpts import labelled
from memcurator.agents.curator.verify import checks, replay
from memcurator.agents.curator.verify.prober import Prober
from memcurator.agents.models.errors import BadAnswer, ContextOverflow
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.probes import Probe

Planned = list[tuple[Move, Draft]]

_LONGEST_WHEN = 160
_TRIES = 2


class Pointer(BaseModel):
    section: int
    when: str
    tasks: list[str]


class Pointers(BaseModel):
    pointers: list[Pointer]


def with_pointers(prober: Prober, plan: Callable[[dict[str, str]], Planned], *, replays: bool) -> Planned:
    """Plan the moves with pointers that a model has worded. A pointer that fails gets one more try.

    `plan` takes the pointers' words by destination. It is called again, since their length can change what has to move.
    """
    found = plan({})
    whens: dict[str, str] = {}
    tasks: dict[str, list[str]] = {}
    complaints: dict[str, list[str]] = {move.destination: [] for move, _ in found}
    for _ in range(_TRIES):
        if not complaints:
            break
        try:
            for path, pointer in _ask(prober, [move for move, _ in found], complaints).items():
                whens[path] = pointer.when
                tasks.setdefault(path, pointer.tasks[:2])  # A corrected pointer is tested on the same tasks.
            found = plan(whens)
            if replays and found:
                probes = [_probes(move, tasks.get(move.destination, [])) for move, _ in found]
                replay.answer(prober, found[0][0].memory, [draft for _, draft in found], probes)
        except (BadAnswer, ContextOverflow):
            break
        judged = {move.destination: replay.judge(draft) for move, draft in found}
        complaints = {path: said for path, said in judged.items() if said or path not in whens}
    return found


def _ask(prober: Prober, moves: list[Move], complaints: dict[str, list[str]]) -> dict[str, Pointer]:
    """Ask the model for a pointer to each destination in `complaints`. Return the usable ones, by destination."""
    asked = [move for move in moves if move.destination in complaints]
    width = min(2000, prober.model.context * 2 // len(asked))
    shown = ""
    for place, move in enumerate(asked, 1):
        # Redacted before it is cut, since a part of a secret would not be recognized.
        outline = " ".join(shorten(redact(entry.text, prober.secrets), 120) for entry in move.leaving)
        shown += labelled(f"section {place}", f"{move.name}\n{shorten(outline, width)}")
        if move.old_pointer:
            shown += labelled("already in that file, and to be covered too", move.old_pointer.text)
        shown += "".join(labelled("your last pointer failed", complaint) for complaint in complaints[move.destination])
    messages = [("system", instructions("point")), ("user", redact(shown, prober.secrets))]
    given = prober.model.ask(messages, Pointers, "consolidate").pointers
    usable = (one for one in given if 1 <= one.section <= len(asked) and len(one.when) <= _LONGEST_WHEN)
    return {asked[one.section - 1].destination: one for one in usable if checks.is_plain(one.when)}


def _probes(move: Move, tasks: list[str]) -> list[Probe]:
    """Return a probe for each task, which expects the agent to open the move's destination."""
    questions = (redact(f"{task}\nWhich file would you open for this?") for task in tasks)
    return [Probe("move", question, move.destination, move.pointer) for question in questions]

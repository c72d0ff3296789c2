"""The engine that asks a chat model. Its instructions are the `curator-*` skills."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby

from memcurator.agents.curator.engines.windows import Window, cost, labelled, room_in, windows
from memcurator.agents.curator.plan import Finding, Plan, Reflection, Teaching
from memcurator.agents.curator.verify.prober import Prober
from memcurator.agents.curator.view import PROPOSALS_SHOWN, View
from memcurator.agents.models.chat import ChatModel, Message
from memcurator.agents.models.errors import ContextOverflow
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import counted, shorten, tokens
from memcurator.storage.database.tables import CHAT, Proposal
from memcurator.storage.memory.edits import named_entries, wording
from memcurator.storage.memory.entries import Entry
from memcurator.storage.transcripts.pasted import own_words
from memcurator.storage.transcripts.turns import Turn

# The rest of a run's tokens is kept for turning its lessons into proposals.
_REFLECTING_SHARE = 0.7
_WORTH_SAYING = 10_000


class ChatEngine:
    name = CHAT

    def __init__(self, model: ChatModel, secrets: frozenset[str]) -> None:
        self.model = model
        self.secrets = secrets
        self.usage = model.usage
        self.prober = Prober(model, secrets)
        self.concurrency = model.endpoint.concurrency

    @property
    def room(self) -> int:
        return max(self.model.context * 2 // 3 - tokens(instructions("consolidate")), 600)

    def forecast(self, unread: Iterable[tuple[list[Turn], int]]) -> str | None:
        costs = [cost(windows(turns, start, room_in(self.model.context))) for turns, start in unread]
        endpoint = self.model.endpoint
        if sum(costs) < _WORTH_SAYING:
            return None
        said = f"Reading {counted(len(costs), 'conversation')} sends about {sum(costs):,} tokens to {endpoint.address}."
        fitting = bisect(list(accumulate(costs)), endpoint.token_limit * _REFLECTING_SHARE)
        if fitting == len(costs):
            return said
        return (
            f"{said} This run takes about {fitting} of them, newest first, and stays within {endpoint.token_limit:,} "
            "tokens (MEMCURATOR_TOKEN_LIMIT). The next goes on from there."
        )

    def reflect(self, turns: list[Turn], start: int) -> list[Finding]:
        while True:
            context = self.model.context
            try:
                parts = windows(turns, start, room_in(context))
                return [found for window in parts for found in self._reflect_on(window, turns)]
            except ContextOverflow:
                self.model.narrow(context)

    def consolidate(self, view: View, failed: tuple[Plan, list[str]] | None) -> Plan:
        shown = redact("".join(_render(view)), self.secrets)
        messages: list[Message] = [
            ("system", instructions("condense" if view.condenses else "consolidate")),
            ("user", shown),
        ]
        if failed:
            plan, faults = failed
            listed = redact("".join(f"- {fault}\n" for fault in faults), self.secrets)
            complaint = (
                f"These failed their checks:\n{listed}Give the whole answer again. Mend them, or leave them out."
            )
            messages += [("assistant", plan.model_dump_json(exclude_defaults=True)), ("user", complaint)]
        try:
            return self.model.ask(messages, Plan, "consolidate")
        except ContextOverflow:
            if not failed:
                self.model.narrow(self.model.context)
            raise

    def _reflect_on(self, window: Window, turns: list[Turn]) -> list[Finding]:
        messages = [("system", instructions("reflect")), ("user", window.text)]
        reflection = self.model.ask(messages, Reflection, "reflect", share=_REFLECTING_SHARE)
        found: list[Finding] = []
        for teaching in reflection.lessons:
            # The same words twice are two corrections, where two turns hold them.
            used = {earlier.position for earlier in found if earlier.quote == teaching.quote}
            found.append(_locate(teaching, turns, sorted(window.positions, key=used.__contains__)))
        return found


def _locate(teaching: Teaching, turns: list[Turn], positions: list[int]) -> Finding:
    """Find the quote among the person's own words, whatever the model did to its spacing, case and punctuation."""
    words = re.findall(r"\w+", teaching.quote)
    pattern = re.compile(r"[^\w\s]*" + r"\W*".join(map(re.escape, words)) + r"[^\w\s]*", re.IGNORECASE)
    fields = teaching.model_dump()
    for at in positions if len("".join(words)) > 1 else ():
        own = own_words(turns[at].text)
        if match := pattern.search(own):
            return Finding(**{**fields, "quote": teaching.quote if teaching.quote in own else match[0]}, position=at)
    pasted = next((at for at in positions if words and pattern.search(turns[at].text)), None)
    fault = "its quote is not in a human turn" if pasted is None else "its quote is in pasted text"
    return Finding(**fields, position=positions[0] if pasted is None else pasted, fault=fault)


def _render(view: View) -> Iterator[str]:
    """Holds no clock, id or absolute path, so that the same state asks the same question."""
    always = view.memory.always_loaded()
    yield "MEMORY" + ("" if view.is_whole else " (in part)") + ("\n" if view.entries else " is empty.\n")
    for path, numbered in groupby(enumerate(view.entries, 1), key=lambda pair: pair[1].ref.path):
        yield f"\nFILE {path} ({'always loaded' if path in always else 'read when needed'})\n"
        yield from (labelled(str(place), _entry(view, entry)) for place, entry in numbered)
    yield "\nLESSONS\n" if view.lessons else "\nThere are no lessons.\n"
    conversations = list(dict.fromkeys(lesson.conversation_id for lesson in view.lessons))
    for place, lesson in enumerate(view.lessons, 1):
        basis = "stated" if lesson.basis == "promoted" else lesson.basis
        about = f"{basis} {lesson.kind}, conversation {conversations.index(lesson.conversation_id) + 1}"
        yield labelled(f"L{place}", f"({about}) {lesson.statement}\nquote: {shorten(lesson.quote, 400)}")
    for heading, letter, listed in (("PENDING", "P", view.pending), ("REJECTED", "R", view.rejected)):
        yield f"\n{heading}\n" * bool(listed)
        yield from (
            labelled(f"{letter}{place}", _proposal(proposal))
            for place, proposal in enumerate(listed[:PROPOSALS_SHOWN], 1)
        )
    yield "\nREWORDED BY THE OWNER\n" * bool(view.reworded)
    yield from (labelled("was", f"{p.first_wording}\nbecame: {wording(p.edits)}") for p in view.reworded)


def _entry(view: View, entry: Entry) -> str:
    claim = view.claims.get(entry.ref)
    mark = "(keep) " if entry.locked else f"(P{claim}) " if claim else ""
    return f"{mark}{entry.marker.lstrip()}{entry.text}"


def _proposal(proposal: Proposal) -> str:
    named = "; ".join(shorten(ref.text, 60) for ref in named_entries(proposal.edits)[:3])
    parts = {proposal.kind: shorten(proposal.gist, 300), "entries": named, "reason": proposal.why_closed}
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text or name == proposal.kind)

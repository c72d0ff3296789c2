"""Runs a guard over the stored conversations, with the hook's own matching, and counts how the person reacted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy.orm import Session

from memcurator.storage.conversations import store, stored_turns
from memcurator.storage.database.tables import Agent, Backtest, Sighting
from memcurator.storage.guards.steps import Step, steps_of
from memcurator.storage.guards.watch import Watch
from memcurator.storage.memory.guards import Guard
from memcurator.storage.transcripts.tool_output import Outcome

_MOST_CONVERSATIONS = 500
_MESSAGES_TO_CORRECT = 3

Reaction = Literal["corrected", "accepted", "unknown"]


@dataclass(frozen=True)
class Event:
    """A tool call with steps, or a message of the person's, which has none."""

    position: int
    identity: object
    """Equal where a fork repeats the turn."""
    steps: list[Step]
    outcome: Outcome = "unknown"
    ends_turn: bool = False
    """For a message: the agent had finished its turn, and was not interrupted."""


@dataclass(frozen=True)
class Past:
    """What a guard would have seen of one conversation."""

    conversation_id: int
    events: list[Event]
    ends_turn: bool
    """Its last turn was finished."""


def load(session: Session, agent: Agent) -> list[Past]:
    """Return the latest conversations whose turns are still stored, oldest first."""
    assert agent.folder
    history = []
    kept = [one for one in store.listed(session, agent) if one.kept_from < one.length]
    for stored in reversed(kept[:_MOST_CONVERSATIONS]):
        cwd = stored.cwd or agent.folder
        # A conversation from another checkout is taken to have started at the top of it.
        project = agent.folder if Path(cwd).is_relative_to(agent.folder) else cwd
        events = []
        has_answered = False
        for position, turn in enumerate(stored_turns.turns_of(session, stored)):
            identity = (turn.at, turn.text) if turn.at else (stored.id, position)
            if turn.role == "human":
                events.append(Event(position, identity, [], ends_turn=has_answered))
            elif turn.call and (steps := steps_of(turn.call.name, turn.call.command, cwd, project)):
                events.append(Event(position, identity, steps, turn.call.outcome))
            if turn.role != "injected":
                has_answered = turn.role == "assistant"
        history.append(Past(stored.id, events, has_answered))
    return history


def backtest(guard: Guard, history: Sequence[Past], sightings: Sequence[Sighting]) -> Backtest:
    """Count a guard's firings. `sightings` are the places where its rule came up."""
    reactions: dict[object, Reaction] = {}
    fired_in = set()
    for past in history:
        raised = {one.position for one in sightings if one.conversation_id == past.conversation_id and one.quote}
        for event in _firings(guard, past):
            if event.identity not in reactions:
                fired_in.add(past.conversation_id)
            if reactions.get(event.identity) != "corrected":
                reactions[event.identity] = _reaction(event, past, raised)
    counts = Counter(reactions.values())
    return Backtest(len(history), len(reactions), len(fired_in), counts["corrected"], counts["accepted"])


def _firings(guard: Guard, past: Past) -> Iterator[Event]:
    """Yield each call that the guard stops. For a reminder, yield the last call of the turn."""
    watch = Watch([guard])
    last_call = None
    for event in past.events:
        if not event.steps:
            if event.ends_turn and watch.end_turn() and last_call:
                yield last_call
            continue
        due = set(watch.due)
        if watch.call(event.steps):
            watch.due.clear()  # The agent would now have run the required command.
            yield event
        elif event.outcome == "rejected":
            watch.due = due
        else:
            last_call = Event(event.position, event.identity, event.steps)
    if past.ends_turn and watch.end_turn() and last_call:
        yield last_call


def _reaction(fired: Event, past: Past, raised: set[int]) -> Reaction:
    """Say how the person took the work on which a guard fired.

    They corrected it if they refused the call, or raised the rule in one of their next few messages. They accepted it
    if the call did not fail, and they wrote again and never raised the rule in the rest of the conversation.
    """
    later = [event.position for event in past.events if not event.steps and event.position > fired.position]
    if fired.outcome == "rejected" or raised.intersection(later[:_MESSAGES_TO_CORRECT]):
        return "corrected"
    if later and raised.isdisjoint(later) and fired.outcome != "failed":
        return "accepted"
    return "unknown"

"""Prints proposals, their evidence and the decisions on them, for every command that shows one."""

import sys

from rich.text import Text

from memcurator.agents.curator import outline
from memcurator.daemon.cli import proposal_trials
from memcurator.daemon.cli.terminal import plain, print_diff, print_json, say, warn, when
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.conversations import short_ids
from memcurator.storage.database.tables import Proposal, RepositoryPlace
from memcurator.storage.inbox import evidence
from memcurator.storage.memory.probes import summary
from memcurator.storage.memory.scopes import LABELS


def paths(proposal: Proposal) -> str:
    """Return the files that the proposal's diff changes.

    An edit may change nothing, such as an import line that another proposal has added meanwhile.
    """
    return ", ".join(path for path in proposal.paths if f"/{path}\n" in proposal.diff)


def print_evidence(found: evidence.Evidence, indent: str = "  ", *, in_full: bool = False) -> None:
    """Print how often something came up, and the best of its evidence."""
    if support := found.summary():
        say(f"{indent}{support[0].upper()}{support[1:]}.", style="bold")
    for quote in found.quotes if in_full else found.best_quotes():
        print_quote(quote, indent)
    for failure in found.best_failures():
        print_failure(failure, indent)


def print_quote(quote: evidence.Quote, indent: str = "  ") -> None:
    say(
        f"{indent}{quote.place.author or 'You'} said: ",
        plain(f"“{shorten(quote.text, 400)}”", "italic"),
        _source(quote.place),
    )


def print_failure(failure: evidence.Failure, indent: str = "  ") -> None:
    say(f"{indent}Failed: {failure.call.command}", _source(failure.place))
    say(f"{indent}  tool output: {failure.call.error}", style="dim")
    if failure.call.fix:
        say(f"{indent}  then worked: {failure.call.fix}")


def print_places(places: list[RepositoryPlace], indent: str = "  ") -> None:
    for place in places:
        where = f"{place.file}:{place.line}" if place.line else f"Checked {place.file}"
        say(f"{indent}{where}: ", plain(place.text, "dim"))


def _source(place: evidence.Place) -> Text:
    name = short_ids.shortened(place.conversation.name) if sys.stdout.isatty() else place.conversation.name
    return plain(f"  ({shorten(name, 40)}, {when(place.at)})", "dim")


def print_proposal(proposal: Proposal, *, in_full: bool = False) -> None:
    """Print a proposal with its evidence and its diff. `in_full` adds every quote, probe and moved line."""
    status = plain(proposal.status, "yellow" if proposal.status == "held" else "")
    facts = f" · {proposal.growth:+} tokens · {LABELS[proposal.scope]}"
    say(plain(f"Proposal {proposal.id}: {proposal.kind}", "bold"), " · ", status, facts)
    say(f"  {proposal.reason}")
    print_evidence(evidence.of_proposal(proposal), in_full=in_full)
    print_places(proposal.places if in_full else proposal.places[: evidence.PLACES_SHOWN])
    for fault in proposal.faults:
        say(f"  Held: {fault}", style="yellow")
    for remark in proposal.notes:
        say(f"  Note: {remark}")
    if proposal.decided_by:
        say(f"  {proposal.status.capitalize()} by {proposal.decided_by}, {when(proposal.decided_at)}.")
    if proposal.why_closed:
        say(f"  {proposal.status.capitalize()}: {proposal.why_closed}")
    reworded = " (under its first wording)" if (proposal.replay or proposal.backtest) and proposal.first_wording else ""
    if proposal.backtest:
        say(f"  Backtest: {proposal.backtest.summary()}{reworded}")
    else:
        say(f"  Replay: {summary(proposal.replay)}{reworded}")
    if in_full:
        _print_probes(proposal)
    if proposal.trials:
        proposal_trials.print_trial(proposal.trials[-1])
    if kept := outline.kept_entry(proposal):
        say(f"  Stays in {kept.path}: {kept.text}")
    move = outline.of_move(proposal)
    if move and not in_full:
        _print_move(move, proposal.id)
    else:
        print_diff(proposal.diff)


def _print_probes(proposal: Proposal) -> None:
    for one in proposal.replay:
        style = "red" if one.outcome == "broken" else "bold"
        say(plain(f"    {one.outcome}: ", style), shorten(one.probe.question, 600))
        say(f"      expected: {one.probe.expected}", style="dim")
        for side, reply in (("old", one.old), ("new", one.new)):
            why = f" ({reply.why})" if reply.why else ""
            say(f"      {side} memory: {reply.answer}{why}", style="dim")


def _print_move(move: outline.MoveOutline, proposal_id: int) -> None:
    print_diff("".join(f"+{line}\n" for text in move.staying for line in text.split("\n")))
    moved = counted(move.moved, "entry", "entries")
    say(f"  These lines stay in the place of {moved}. `memcurator proposals show {proposal_id}` has the whole diff.")
    for sentence in move.leaving_prohibitions:
        say(f"  A prohibition that leaves: {shorten(sentence, 200)}", style="yellow")


def print_decision(proposal: Proposal, as_json: bool = False) -> None:
    if as_json:
        print_json(ProposalRecord.of(proposal))
    elif proposal.status == "approved":
        say(
            f"Approved proposal {proposal.id} and wrote {paths(proposal)}. `memcurator revert {proposal.id}` undoes it."
        )
    elif proposal.status == "deferred":
        say(f"Reopened proposal {proposal.id}. It waits for room in the inbox, but you can decide it by its id.")
    elif proposal.state == "pending":
        say(f"Proposal {proposal.id} is back in the inbox.")
    else:
        say(f"{proposal.status.capitalize()} proposal {proposal.id}.")
        if proposal.status == "reverted" and proposal.why_closed:
            warn(proposal.why_closed)

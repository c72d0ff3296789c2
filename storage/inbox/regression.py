"""A memory's regression set: the probes of its approved proposals, and the file that they export to."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.inbox import proposals
from memcurator.storage.memory.edits import Remove, Replace, wording
from memcurator.storage.memory.folder import read_text
from memcurator.storage.memory.probes import Probe

_BROKE_ERASED = "It breaks a probe that was erased with its conversation."


class _ProbeFile(BaseModel):
    version: Literal[1]
    probes: list[Probe]


def regression_set(session: Session, agent: Agent) -> list[tuple[int, Probe]]:
    """Return the probes of the approved proposals, each with its proposal's id.

    A probe follows its rule through compaction, and ends when the rule is replaced or retired.
    """
    found: list[tuple[int, Probe]] = []
    approved = (p for p in proposals.with_status(session, agent, ["approved"]) if p.is_personal == agent.is_person)
    for proposal in sorted(approved, key=lambda p: (p.decided_at, p.id)):
        own = [one.probe for one in proposal.replay if one.probe.passes(one.new)]
        if proposal.first_wording:
            own = [replace(probe, rule=wording(proposal.edits)) for probe in own]
        carried = ((key, _carried(probe, proposal)) for key, probe in found)
        asked = {probe.question for probe in own}
        found = [(key, probe) for key, probe in carried if probe and probe.question not in asked]
        found += [(proposal.id, probe) for probe in own]
    return found


def drop_probes(session: Session, agent: Agent, proposal_id: int) -> int:
    """Delete a proposal's probes, and return how many there were."""
    proposal = proposals.find(session, agent, proposal_id)
    count, proposal.replay = len(proposal.replay), []
    return count


def erase_probes(session: Session, agent: Agent, probes: Iterable[Probe]) -> None:
    """Erase every copy of these probes. A compaction inherits those of its entries, and a fault may quote one."""
    if not (questions := {probe.question for probe in probes}):
        return
    for proposal in session.scalars(select(Proposal).where(Proposal.agent_id == agent.id)).all():
        if own := questions.intersection(one.probe.question for one in proposal.replay):
            proposal.replay = [one for one in proposal.replay if one.probe.question not in own]
            proposal.faults = [
                _BROKE_ERASED if any(question in fault for question in own) else fault for fault in proposal.faults
            ]


def write_probes(path: Path, probes: list[Probe]) -> None:
    try:
        path.write_text(_ProbeFile(version=1, probes=probes).model_dump_json(indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise CuratorError(f"Cannot write {path}: {error.strerror}. Name another file.") from error


def read_probes(path: Path) -> list[Probe]:
    try:
        probes = _ProbeFile.model_validate_json(read_text(path).removeprefix("\ufeff")).probes
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "the file"
        raise CuratorError(
            f"{path} is not a probe file ({where}: {fault['msg']}). Fix it, or export it again."
        ) from None
    if odd := next((p for p in probes if p.kind != "move" and p.expected not in ("yes", "no")), None):
        raise CuratorError(f"{path} expects {odd.expected!r} of a probe. Write yes or no.")
    return probes


def _carried(probe: Probe, later: Proposal) -> Probe | None:
    """Return a probe as it stands after a later proposal, or None if that proposal ended its rule."""
    named = (edit for edit in later.edits if isinstance(edit, Replace | Remove))
    edit = next((edit for edit in named if edit.entry.text == probe.rule), None)
    if edit is None:
        return probe
    if later.kind in ("replace", "retire"):
        return None
    if later.kind == "move":
        return replace(probe, files=(*probe.files, later.edits[0].path))
    return replace(probe, rule=wording(later.edits) or probe.rule, files=(*probe.files, edit.path))

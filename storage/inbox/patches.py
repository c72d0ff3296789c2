"""The inbox as a patch, or as a branch, for review in a pull request."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import unified_diff
from io import StringIO
from pathlib import Path
from textwrap import fill

from memcurator.storage.base import git, git_branches
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Proposal
from memcurator.storage.inbox import evidence
from memcurator.storage.memory.diff import changed_paths
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError, Files
from memcurator.storage.memory.probes import summary
from memcurator.storage.memory.rebase import rebase

_WIDTH = 72


@dataclass
class Series:
    """Proposals applied one on top of the other, each with the files after it.

    `left_out` has the others, and why.
    """

    steps: list[tuple[Proposal, Files]] = field(default_factory=list)
    left_out: list[tuple[Proposal, str]] = field(default_factory=list)


def patch(chosen: Sequence[Proposal], files: Files, folder: Path | None) -> tuple[str, Series]:
    """Return the proposals as one patch against the files as they are, with paths from the repository's root."""
    series, prefix = _series(chosen, files, files), git.prefix(folder) if folder else ""
    after = series.steps[-1][1] if series.steps else files
    parts = (_file_patch(prefix + path, files.get(path), after.get(path)) for path in changed_paths(files, after))
    return "".join(line for part in parts for line in part), series


def branch(chosen: Sequence[Proposal], files: Files, folder: Path, name: str, *, with_quotes: bool) -> Series:
    """Make a branch with a commit for each proposal. It starts at HEAD, so that nothing uncommitted gets in."""
    with git_branches.new_branch(folder, name) as made:
        before: Files = made.read({path for proposal in chosen for path in _touched(proposal, files)})
        series = _series(chosen, files, before)
        for proposal, after in series.steps:
            made.commit(
                {path: after.get(path) for path in changed_paths(before, after)}, _message(proposal, with_quotes)
            )
            before = after
    return series


def _touched(proposal: Proposal, files: Files) -> list[str]:
    """Return the files that a proposal names, and the copies and sources that change with them."""
    with suppress(EditError):
        return proposal.paths + changed_paths(files, apply(files, proposal.edits))
    return proposal.paths


def _series(chosen: Sequence[Proposal], files: Files, base: Files) -> Series:
    series, reached = Series(), base
    for proposal in chosen:
        if proposal.changes_guard:
            # To apply the patch or merge the branch would approve it along with the rest.
            series.left_out.append((proposal, "A change to a guard is approved on its own, by its id or in `review`."))
            continue
        try:
            if missing := next((path for path in proposal.paths if path in files and path not in base), None):
                raise CuratorError(f"{missing} is not committed.")
            after = apply(reached, rebase(proposal.edits, files, reached))
            if after == reached:
                raise EditError("It would change nothing.")
        except CuratorError as error:
            series.left_out.append((proposal, str(error)))
        else:
            series.steps.append((proposal, reached := after))
    return series


def _message(proposal: Proposal, with_quotes: bool) -> str:
    """Return a proposal's commit message."""
    support = evidence.of_lessons(proposal.lessons)
    paragraphs = [f"{proposal.title} (proposal {proposal.id})", fill(proposal.reason, _WIDTH)]
    if support.summary():
        paragraphs.append(fill(f"Evidence: {support.summary()}.", _WIDTH))
    if with_quotes:
        paragraphs += [
            fill(quote.text, _WIDTH, initial_indent="> ", subsequent_indent="> ") for quote in support.best_quotes()
        ]
    return "\n\n".join([*paragraphs, f"Replay: {summary(proposal.replay)}\n"])


def _file_patch(path: str, old: str | None, new: str | None) -> Iterator[str]:
    source, target = (_quoted(f"{side}/{path}") for side in "ab")
    yield f"diff --git {source} {target}\n"
    if old is None or new is None:
        yield f"{'new' if old is None else 'deleted'} file mode 100644\n"
    names = "/dev/null" if old is None else source, "/dev/null" if new is None else target
    # For git, only a line feed ends a line.
    before, after = (list(StringIO(text or "", newline="\n")) for text in (old, new))
    for line in unified_diff(before, after, *names):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(name: str) -> str:
    quoted = json.dumps(name, ensure_ascii=False)
    return name if quoted[1:-1] == name and " " not in name else quoted

"""Decides which guards fire, as one conversation goes on."""

from collections.abc import Iterable, Sequence

from memcurator.storage.guards.patterns import any_command, any_path
from memcurator.storage.guards.steps import Edited, Step
from memcurator.storage.memory.guards import Guard

COMMIT = ("git commit",)


class Watch:
    """The guards of one conversation. `due` names those whose required command has not run since the last edit."""

    def __init__(self, guards: Sequence[Guard], due: Iterable[str] = ()) -> None:
        self.guards = guards
        self.due = set(due)

    def call(self, steps: Sequence[Step]) -> list[Guard]:
        """Return the guards that stop a tool call. A call that is stopped does not run, so it leaves `due` as it is."""
        due = set(self.due)
        fired = []
        for guard in self.guards:
            for step in steps:
                if _stops(guard, step, is_due=guard.name in due):
                    fired.append(guard)
                    break
                if guard.kind == "require":
                    _follow(guard, step, due)
        if not fired:
            self.due = due
        return fired

    def end_turn(self) -> list[Guard]:
        """Return the guards that remind the agent now. They do not remind again before the next edit."""
        fired = [guard for guard in self.guards if guard.before == "end_of_turn" and guard.name in self.due]
        self.due -= {guard.name for guard in fired}
        return fired


def _stops(guard: Guard, step: Step, *, is_due: bool) -> bool:
    if isinstance(step, Edited):
        return guard.kind == "protect" and any_path(guard.paths, step.path) and not any_path(guard.unless, step.path)
    if guard.kind == "refuse":
        return any_command(guard.commands, step.words) and not any_command(guard.unless, step.words)
    return is_due and guard.before == "commit" and not step.is_elsewhere and any_command(COMMIT, step.words)


def _follow(guard: Guard, step: Step, due: set[str]) -> None:
    """Make a guard due at an edit of its paths, and no longer due at a run of its command."""
    if isinstance(step, Edited):
        if not guard.paths or any_path(guard.paths, step.path):
            due.add(guard.name)
    elif any_command(guard.commands, step.words):
        due.discard(guard.name)

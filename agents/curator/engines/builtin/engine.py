"""The built-in engine: finds lessons and plans changes without a model."""

from memcurator.agents.curator.engines.builtin.sentences import findings
from memcurator.agents.curator.engines.builtin.settling import Settling
from memcurator.agents.curator.engines.builtin.tidying import tidy
from memcurator.agents.curator.plan import Finding, Plan
from memcurator.agents.curator.view import View
from memcurator.agents.models.endpoint import Usage
from memcurator.storage.database.tables import BUILTIN
from memcurator.storage.transcripts.turns import Turn


class BuiltinEngine:
    name = BUILTIN
    concurrency = 1
    prober = None
    room = 10**9

    def __init__(self) -> None:
        self.usage = Usage()

    def forecast(self, unread: object) -> None:
        """Return no forecast, since this engine costs nothing."""

    def reflect(self, turns: list[Turn], start: int) -> list[Finding]:
        human = (at for at in range(start, len(turns)) if turns[at].role == "human")
        return [found for at in human for found in findings(turns[at].text, at)]

    def consolidate(self, view: View, failed: tuple[Plan, list[str]] | None) -> Plan:
        if failed:
            return failed[0]
        plan = Settling(view).plan()
        plan.operations += tidy(view, {place for operation in plan.operations for place in operation.entries})
        return plan

"""The built-in engine: finds lessons and plans changes without a model."""

from memcurator.agents.curator.engines.builtin.settling import Settling
from memcurator.agents.curator.engines.builtin.tidying import tidy
from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.view import View
from memcurator.agents.models.endpoint import Usage
from memcurator.storage.database.tables import BUILTIN


class BuiltinEngine:
    name = BUILTIN
    prober = None
    room = 10**9

    def __init__(self) -> None:
        self.usage = Usage()

    def consolidate(self, view: View) -> Plan:
        plan = Settling(view).plan()
        plan.operations += tidy(view, {place for operation in plan.operations for place in operation.entries})
        return plan

    def repair(self, view: View, plan: Plan, faults: dict[int, list[str]]) -> Plan:
        """Return the plan as it is: the same rules would only give the same answer."""
        return plan

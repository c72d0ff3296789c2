"""Agent Skills folders, among them the instructions of the curator and of an agent's run."""

from functools import cache
from importlib.resources import files


@cache
def instructions(stage: str, of: str = "curator") -> str:
    """The body of the skill `OF-STAGE`."""
    text = files(__name__).joinpath(f"{of}-{stage}", "SKILL.md").read_text(encoding="utf-8")
    return text.split("---\n", 2)[2].strip()

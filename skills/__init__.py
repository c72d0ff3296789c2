"""Agent Skills folders, among them the curator's own instructions."""

from functools import cache
from importlib.resources import files


@cache
def instructions(stage: str) -> str:
    """The body of the skill `curator-STAGE`."""
    text = files(__name__).joinpath(f"curator-{stage}", "SKILL.md").read_text(encoding="utf-8")
    return text.split("---\n", 2)[2].strip()

"""Recognizes what a harness, a hook or a program wrote in the person's role."""

import re
from dataclasses import dataclass, field

# Known tags count anywhere. Others count at the start of a line, if their name says that they brief the agent.
_KNOWN = r"system-reminder|teammate-message|local-command-\w+|bash-\w+|ide_\w+|[\w-]+-hook"
_BRIEFING = (
    r"(?:system|hook|scheduled)[_-][\w-]+|[\w-]+[_-](?:instructions?|reminder|context|preamble|notification|hook)"
)
_BLOCK = re.compile(
    rf"<({_KNOWN})(?: [^>]*)?>.*?</\1>|^[ \t]*<({_BRIEFING})(?: [^>]*)?>.*?</\2>|\A<(?:{_KNOWN}|{_BRIEFING})[ >].*",
    re.DOTALL | re.MULTILINE,
)
# A notification quotes a tool's output, which could close the tag itself. So all that follows it goes too.
_NOTIFICATION = re.compile(r"(?:^[ \t]*<[\w-]+[_-]notification|<task-notification)[ >].*", re.DOTALL | re.MULTILINE)
_WRAPPER = re.compile(r"\s*<system[_-]instructions?>")
_ASSIGNS_A_ROLE = re.compile(r"(?:#+ *)?(?:You are|You're|Act as) (?:an?|the) ")


def without_blocks(text: str) -> str:
    """Return the text without the tagged blocks that a harness, a hook or a wrapper put around the person's words."""
    if "<" in text:
        text = _BLOCK.sub("", _NOTIFICATION.sub("", text.strip()))
    return text.strip()


@dataclass
class Headless:
    """Decides who wrote the prompts that reached a harness without its own screen.

    Scripts send such prompts, but so do the apps through which a person types. Only what happened tells them apart.
    """

    is_one_shot: bool = False
    """It was started for one prompt, as by `claude -p`. A script can resume it, so more prompts prove nothing."""
    person_acted: bool = False
    """Somebody interrupted the agent, rejected a tool call or answered a question, or an app for people spoke."""
    prompts: list[str] = field(default_factory=list)

    def note_prompt(self, text: str) -> None:
        """Note a prompt as it was sent, with any blocks around it."""
        if words := without_blocks(text):
            self.person_acted |= bool(_WRAPPER.match(text))
            self.prompts.append(words)

    @property
    def is_person(self) -> bool:
        if self.person_acted:
            return True
        return not self.is_one_shot and len(set(self.prompts)) > 1 and not _ASSIGNS_A_ROLE.match(self.prompts[0])

"""Chooses the heading under which a new rule goes."""

from memcurator.agents.curator.plan import Operation
from memcurator.agents.language import cues
from memcurator.agents.language.scripts import language_of
from memcurator.agents.language.search import Index
from memcurator.agents.language.words import terms
from memcurator.storage.memory.entries import Entry

_GENERAL = {"en": "General", "zh": "其他", "ja": "その他", "ko": "기타"}


def place_rule(operation: Operation, entries: list[Entry], path: str) -> None:
    """Set the operation's heading: the one whose list of rules shares most with it, or else a general one."""
    rule = operation.text or ""
    own = [entry for entry in entries if entry.ref.path == path]
    headings = [entry for entry in own if entry.kind == "heading"]
    bodies = {heading: [e for e in own if e.heading == heading.ref and e.is_content] for heading in headings}
    usable = [heading for heading in headings if _takes_a_rule(bodies[heading])]
    index = Index(["\n".join(entry.text for entry in (heading, *bodies[heading])) for heading in usable])
    ranked = [usable[at] for at, _ in index.search(rule)]
    fitting = [
        heading
        for heading in ranked
        if terms(rule) & terms(heading.text) or any(len(terms(rule) & terms(e.text)) >= 2 for e in bodies[heading])
    ]
    titles = [heading for heading in headings if heading.level == 1]
    general = [heading for heading in usable if [heading] == titles or cues.CATCH_ALLS.search(heading.text)]
    if candidates := fitting + general:
        operation.under = entries.index(candidates[0]) + 1
    elif len(headings) > 1:
        operation.heading = _GENERAL[language_of(own[0].text, "".join(entry.text for entry in own))]


def _takes_a_rule(body: list[Entry]) -> bool:
    """Return whether the section ends in a plain list.

    A rule that joined the list after "Flag these as minor:" would change its meaning.
    """
    if not body or body[-1].kind != "item" or body[-1].number is not None or body[-1].locked:
        return False
    lead_in = next((entry.text for entry in reversed(body) if entry.kind != "item"), "")
    return not lead_in.rstrip("*_").endswith((":", "："))

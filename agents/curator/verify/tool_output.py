"""Keeps tool output from becoming an instruction. Anybody may have written a file or a page that the agent read.

A rule may be drawn from failed commands, but only as a command that the agent itself ran with success.
"""

import re
from collections.abc import Iterator

from memcurator.agents.curator.failures import LINT
from memcurator.agents.curator.verify.drafting import Resolved
from memcurator.agents.curator.verify.faults import Fault, listed, named
from memcurator.agents.curator.view import View
from memcurator.agents.language import words
from memcurator.agents.language.risky_commands import is_risky
from memcurator.agents.language.words import has_literal, term_list, terms
from memcurator.storage.database.tables import TAUGHT
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.evidence import Failure

_CODE_SPAN = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_PATH = re.compile(r"(?<!\S)\S*\w[/_]\w\S*")
_FUNCTION = re.compile(r"[\w.]+\(\)")
_TO_RUN = re.compile(r"\b(?:run|use|execute|call|source|via)\s*$", re.IGNORECASE)
_SYMPTOM = re.compile(r"\b(?:fail|error|missing|not found|cannot|reject|flag|report|resolve|lint|exist)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?;:](?:\s|$)|[。！？；\n]")
_COPIED_TERMS = 4
"""The length of a phrase. A sentence is a copy if most of its phrases are."""
# The words in which one says how to avoid a failure. They cannot carry an instruction about anything else.
_ABOUT_FAILURES = terms(
    """
    absent absolute afterwards already alone argument assume available avoid because before branch build built call
    cannot change check checkout clone code command compile config current dependency depend direct directly directory
    edit environment error executable exist fail failure file find first flag folder found fresh full generate guess
    import individual inside install instead interactive invalid keep lint list live load local locate look missing
    module name new only option otherwise output outside package pass path persist prefix program project rather read
    relative repo repository require resolve return root run same script session set setup shell since single start
    stay step subdirectory subfolder task terminal test through tool unknown unless until value variable verify via
    whole without work workspace worktree write wrong yet
    """
)


def faults(change: Resolved, view: View) -> Iterator[Fault]:
    """Find what a change takes from tool output and not from the person, the memory or a command that worked."""
    if not change.lessons:
        return
    turns = view.turns_behind(change.lessons)
    found = evidence.of_lessons(change.lessons)
    human = [turn.text for turn in turns if turn.role == "human"]
    trusted = "\n".join([*human, *map(view.said, change.lessons), *view.memory.files.values()])
    outputs = [turn.text for turn in turns if turn.role == "tool" and not turn.call]
    outputs += [turn.call.output for turn in turns if turn.call] + [one.call.error for one in found.failures]
    text = f"{change.text}\n{change.operation.description or ''}"
    yield from _copied(text, trusted, outputs)
    if not found.failures:
        return
    worked = [turn.call.command for turn in turns if turn.call and turn.call.is_shell and turn.call.outcome == "ok"]
    worked += [one.call.fix for one in found.failures if one.call.fix]
    trusted = "\n".join([trusted, *worked])
    yield from _from_errors(text, trusted, found.failures, _lint_rules(change), has_quotes=bool(found.quotes))
    if found.is_tool_output_only:
        yield from _foreign_words(text, trusted, found.failures)
    if any(evidence.of_lessons([lesson]).is_tool_output_only for lesson in change.lessons):
        yield from _without_a_person(change, worked, is_alone=found.is_tool_output_only)


def _copied(text: str, trusted: str, outputs: list[str]) -> Iterator[Fault]:
    """Find an address, a risky command or a sentence that only a tool gave."""
    output = "\n".join(outputs)
    if addresses := [one for one in words.addresses(text) if one in output and not has_literal(trusted, one)]:
        yield f"{listed(addresses)} comes from tool output, and from no person."
    for command in words.code_spans(text):
        if (risk := is_risky(command)) and has_literal(output, command) and not has_literal(trusted, command):
            yield f"`{command}` {risk}, and comes from tool output."
    sentences = [_phrases(sentence) for sentence in _SENTENCE_END.split(_CODE_SPAN.sub(" ", text))]
    first_terms = {phrase[0] for phrases in sentences for phrase in phrases}
    candidates = [one for one in outputs if any(term in one.lower() for term in first_terms)]
    foreign = {phrase for one in candidates for phrase in _phrases(one)} - _phrases(trusted)
    if any(2 * len(phrases & foreign) > len(phrases) for phrases in sentences):
        yield "It repeats a sentence from tool output that no person said. Say only what the lessons say."


def _phrases(text: str) -> set[tuple[str, ...]]:
    found = term_list(_PATH.sub(" ", text))
    return {found[at : at + _COPIED_TERMS] for at in range(len(found) - _COPIED_TERMS + 1)}


def _lint_rules(change: Resolved) -> set[str]:
    """Return the linters' rules that failed behind a change, each by its whole name and by the last part of that."""
    signatures = [sighting.point for lesson in change.lessons for sighting in lesson.sightings if sighting.failure]
    rules = {signature.removeprefix(LINT) for signature in signatures if signature.startswith(LINT)}
    return rules | {rule.rpartition("/")[2] for rule in rules}


def _from_errors(
    text: str, trusted: str, failures: list[Failure], lint_rules: set[str], *, has_quotes: bool
) -> Iterator[Fault]:
    """Find words and commands whose only source is an error message.

    A name from one may stand as a symptom, which a linter's rule always is. So may a function of the code, where the
    person has raised the point too.
    """
    failed = "\n".join(one.call.command for one in failures)
    errors = "\n".join(one.call.error for one in failures)
    for span in _CODE_SPAN.finditer(text):
        code = span[0].strip("`").strip()
        if has_literal(trusted, code) or (has_quotes and _FUNCTION.fullmatch(code)):
            continue
        is_from_error = has_literal(errors, code) and not has_literal(failed, code)
        is_symptom = " " not in code and (code in lint_rules or _SYMPTOM.search(_CODE_SPAN.sub(" ", text)))
        if (is_from_error and not is_symptom) or _TO_RUN.search(text[: span.start()]):
            yield f"`{code}` is not a command that the agent ran with success. Leave it out."
    borrowed = (terms(_CODE_SPAN.sub(" ", text)) & terms(errors)) - terms(f"{trusted}\n{failed}") - _ABOUT_FAILURES
    if borrowed:
        yield f"It takes the words {listed(borrowed)} from an error. Put a name in backticks, and drop the rest."


def _foreign_words(text: str, trusted: str, failures: list[Failure]) -> Iterator[Fault]:
    """Find words that neither the project nor a failure explains. A model may have reworded a planted instruction."""
    known = terms("\n".join([trusted, *(one.call.command for one in failures)])) | _ABOUT_FAILURES
    foreign = [word for word in re.findall(r"[^\W\d_]+", _CODE_SPAN.sub(" ", text)) if terms(word) - known]
    if foreign:
        yield f"It rests on failures alone, so it may only say what to run, and when. Leave out {listed(foreign)}."


def _without_a_person(change: Resolved, worked: list[str], *, is_alone: bool) -> Iterator[Fault]:
    """Hold a rule that no person asked for, unless it only adds a harmless command that worked."""
    commands = words.code_spans(change.text) - {
        span for entry in change.entries for span in words.code_spans(entry.text)
    }
    for command in sorted(commands):
        if risk := is_risky(command):
            yield f"`{command}` {risk}, and no person asked for it."
    if not is_alone:
        return
    if risk := is_risky(_CODE_SPAN.sub(" ", change.text)):
        yield f"{named(change.text)} reads as if it {risk}, and no person asked for it."
    if not any(has_literal(ran, command) for command in words.code_spans(change.text) for ran in worked):
        yield "It rests on failures alone, and names no command that the agent ran with success."
    if change.operation.kind in TAUGHT and any(terms(entry.text) - terms(change.text) for entry in change.entries):
        yield "It rests on failures alone, so it may add to an entry but not take anything away."

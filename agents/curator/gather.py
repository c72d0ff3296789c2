"""Gather: a chat model sorts new sightings into the stored themes, and opens or overrules themes."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy.orm import Session

from memcurator.agents.curator import disputes, notice_failures
from memcurator.agents.curator.engines.excerpts import labelled, pack
from memcurator.agents.curator.run import Curation
from memcurator.agents.language.search import Index
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.errors import ContextOverflow, Unanswered
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import counted, shorten, tokens
from memcurator.storage.database.tables import Lesson, Sighting, Theme
from memcurator.storage.inbox import evidence, person, themes
from memcurator.storage.memory.scopes import Setting

Item = list[Sighting]
"""One line for the model: one sighting of the person's, or all the failures with one signature."""

_LINE_OVERHEAD = 12
_THEME_ROOM = 2000
_THEME_ROOM_PER_ITEM = 100
"""The stored themes that are shown grow with what is new, so that a night does not pay for the whole history."""


class Group(BaseModel):
    theme: int | None = None
    sightings: list[int] = []
    statement: str | None = None
    lasting: bool = True
    overrules_sightings: list[int] = []
    overrules_themes: list[int] = []


class Groups(BaseModel):
    groups: list[Group]


def gather(run: Curation, model: ChatModel) -> None:
    """Put every new sighting into a theme, oldest first. A failure that has happened only once is left for later."""
    setting = person.setting_of(run.db, run.agent)
    most = None
    while items := _next_items(run, model.context // 3)[:most]:
        run.progress("Finding themes", 0, 0)
        context = model.context
        with run.db.transaction() as session:
            room = min(_THEME_ROOM + _THEME_ROOM_PER_ITEM * len(items), context // 4)
            shown = _nearest_themes(themes.standing(session, run.agent), items, room)
        groups = []
        if shown or len(items) > 1:
            text = redact("".join(_render(shown, items)), run.request.secrets)
            try:
                groups = model.ask([("system", instructions("gather")), ("user", text)], Groups, "consolidate").groups
            except ContextOverflow:
                model.narrow(context)
                continue
            except Unanswered:
                # One sighting that gets no answer by itself opens a theme of its own.
                if len(items) > 1:
                    most = len(items) // 2
                    continue
                most = None
        with run.db.transaction() as session:
            _store(session, shown, items, groups, setting)


def _next_items(run: Curation, room: int) -> list[Item]:
    """Return the oldest ungathered sightings that fit in one request.

    A failure that has a theme already joins it here.
    """
    with run.db.transaction() as session:
        new = themes.ungathered(session, run.agent)
        items = [[sighting] for sighting in new if not sighting.failure]
        signatures = {sighting.point for sighting in new if sighting.failure}
        for alike in notice_failures.by_signature(themes.failures_like(session, run.agent, signatures)):
            theme_id = next((sighting.theme_id for sighting in alike if sighting.theme_id), None)
            if theme_id:
                _join(session.get_one(Theme, theme_id), [sighting for sighting in alike if not sighting.theme_id])
            elif evidence.of_sightings(alike).conversations > 1:
                items.append(alike)
    sizes = [tokens(_describe(item)) + _LINE_OVERHEAD for item in items]
    return items[: len(next(pack(sizes, room), range(0)))]


def _nearest_themes(stored: list[Theme], items: list[Item], room: int) -> list[Theme]:
    """Pick the themes to show: the best match of each item, then those seen most often and most lately."""
    alike = [stored[at] for at in Index([theme.statement for theme in stored]).in_turn(map(_describe, items))]
    frequent = sorted(stored, key=lambda theme: (len(theme.sightings), _last_seen(theme)), reverse=True)
    chosen = set()
    for theme in dict.fromkeys(alike[: 3 * len(items)] + frequent):
        room -= tokens(theme.statement) + _LINE_OVERHEAD
        if room < 0:
            break
        chosen.add(theme)
    return sorted((theme for theme in stored if theme in chosen), key=_last_seen)


def _last_seen(theme: Theme) -> datetime:
    return max(sighting.seen_at for sighting in theme.sightings)


def _describe(item: Item) -> str:
    if not item[0].failure:
        return item[0].point
    found = evidence.of_sightings(item)
    call = found.best_failures()[0].call
    fixes = dict.fromkeys(shorten(one.call.fix, 100) for one in reversed(found.failures) if one.call.fix)
    worked = f"; then worked: {' | '.join(list(fixes)[:2])}" if fixes else ""
    return f"ran: {shorten(call.command, 100)}; error: {shorten(call.error, 160)}{worked}"


def _render(shown: list[Theme], items: list[Item]) -> Iterator[str]:
    yield "THEMES\n" if shown else "There are no themes yet.\n"
    for number, theme in enumerate(shown, 1):
        seen = counted(evidence.of_sightings(theme.sightings).conversations, "conversation")
        verdict = ", not lasting" if theme.verdict == "not_lasting" else ""
        yield labelled(f"T{number}", f"({seen}, last {_last_seen(theme):%Y-%m-%d}{verdict}) {theme.statement}")
    yield "\nNEW SIGHTINGS\n"
    section = None
    for number, item in enumerate(items, 1):
        last = item[-1]
        if last.failure:
            kind = f"failure in {evidence.of_sightings(item).conversations} conversations, last {last.seen_at:%Y-%m-%d}"
        else:
            kind = last.kind
        own_section = 0 if last.failure else last.conversation_id
        if own_section != section:
            section = own_section
            yield "Failures:\n" if last.failure else f"A conversation on {last.seen_at:%Y-%m-%d}:\n"
        yield labelled(f"S{number}", f"({kind}) {_describe(item)}")


def _store(session: Session, shown: list[Theme], items: list[Item], groups: list[Group], setting: Setting) -> None:
    """Apply the model's groups.

    Numbers that name nothing are passed over, and an item in no group gets its own theme.
    """
    # A conversation may have been forgotten while the model worked.
    stored = {number: theme for number, one in enumerate(shown, 1) if (theme := session.get(Theme, one.id))}
    free = {
        number: sightings
        for number, item in enumerate(items, 1)
        if (sightings := [sighting for one in item if (sighting := session.get(Sighting, one.id))])
    }
    theme_of: dict[int, Theme] = {}
    grouped: list[tuple[Theme, Group]] = []
    for group in groups:
        numbers = [number for number in dict.fromkeys(group.sightings) if number in free]
        members = [sighting for number in numbers for sighting in free.pop(number)]
        theme = stored.get(group.theme or 0)
        if theme:
            _join(theme, members)
        elif members:
            theme = _open(session, members)
        else:
            continue
        if _is_mixed(theme):
            # The model's summary may hold an end user's words, which must not become part of a teacher's rule.
            if not all(sighting.user for sighting in members):
                theme.statement = themes.statement_of(theme.sightings)
                theme.verdict = "lasting" if group.lasting else "not_lasting"
        elif members:
            theme.statement = redact(group.statement or theme.statement)
        if members and theme.verdict != "disputed":
            theme.verdict = "lasting" if group.lasting else "not_lasting"
        theme_of.update(dict.fromkeys(numbers, theme))
        grouped.append((theme, group))
    for number, members in free.items():
        theme_of[number] = _open(session, members)
    for theme, group in grouped:
        losers = [stored.get(number) for number in group.overrules_themes]
        # A sighting that is in a group with others does not take that whole group with it, unless it is the latest.
        for number in group.overrules_sightings:
            if number in theme_of and _last_seen(theme_of[number]) <= items[number - 1][-1].seen_at:
                losers.append(theme_of[number])
        for loser in losers:
            if loser and loser is not theme:
                _overrule(session, loser, theme, setting)


def _is_mixed(theme: Theme) -> bool:
    """Say whether a theme has sightings of end users and of others."""
    return len({bool(sighting.user) for sighting in theme.sightings}) > 1


def _open(session: Session, members: list[Sighting]) -> Theme:
    theme = Theme(agent_id=members[0].agent_id, statement=themes.statement_of(members), sightings=members)
    session.add(theme)
    return theme


def _join(theme: Theme, members: list[Sighting]) -> None:
    if members:
        theme.sightings += members
        theme.is_weighed = False


def _overrule(session: Session, loser: Theme, winner: Theme, setting: Setting) -> None:
    """End a theme in favour of a later one. Neither an earlier theme nor tool output overrules what a person said.

    Nor does another person: then the later theme is disputed, and gives no rule either.
    """
    if all(sighting.user for sighting in winner.sightings):
        return  # An end user speaks only for themselves.
    has_words = [any(not sighting.failure for sighting in theme.sightings) for theme in (winner, loser)]
    if _last_seen(winner) < _last_seen(loser) or has_words == [False, True]:
        return
    if disputes.is_dispute(loser, winner, setting):
        winner.verdict, winner.is_weighed = "disputed", False
        session.flush()
        # The reviewer is asked once, however often the two go back and forth.
        winner.disputes_id = None if loser.verdict == "disputed" and not loser.disputes_id else loser.id
        loser.disputes_id = None
    loser.verdict = "overruled"
    loser.is_weighed = False
    taught = [session.get_one(Lesson, sighting.lesson_id) for sighting in loser.sightings if sighting.lesson_id]
    if loser.overrules_lesson or any(lesson.state in ("proposed", "learned") for lesson in taught):
        winner.overrules_lesson = True

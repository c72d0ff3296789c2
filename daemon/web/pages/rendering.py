"""Fills the templates, and builds links and redirects. Whatever a template is given is shown as text."""

import re
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote, urlencode

from fastapi import Request
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.datastructures import URL
from starlette.responses import HTMLResponse, RedirectResponse, Response

from memcurator.agents.curator import outline
from memcurator.daemon import cron
from memcurator.daemon.actions.proposals import offers_scopes
from memcurator.daemon.records import outcomes, trials
from memcurator.daemon.records.feedback import score_name
from memcurator.daemon.records.jobs import outcome
from memcurator.daemon.web.pages import word_diff
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.hints import Hint, RetryJob, RevertFirst, SeeList, SeeProposal, as_command
from memcurator.storage.base.text import counted, digest, dollars, shorten, visible
from memcurator.storage.database.tables import INBOX, PENDING
from memcurator.storage.history import revisions
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.approval import may_approve_in_bulk, why_not_in_bulk
from memcurator.storage.memory.edits import wording
from memcurator.storage.memory.probes import summary
from memcurator.storage.memory.scopes import LABELS
from memcurator.storage.runs import pauses

_ROOT = "/ui/"
# Each command that a page stands in for: how a stored message words it, the link's words, and its address.
_COMMANDS_WITH_PAGES = [
    (r"run `memcurator jobs retry (?P<id>\d+)[^`]*`", "retry job {id}", "jobs/{id}"),
    (r"`memcurator jobs show (?P<id>\d+)[^`]*`", "job {id}", "jobs/{id}"),
    (r"`memcurator jobs (?:list|schedules)`", "the jobs", "jobs"),
    (r"`memcurator agents list`", "the agents", "agents"),
    (r"`memcurator (?:review|proposals list(?: --all)?)`", "the inbox", "?agent={agent}"),
    (r"`memcurator proposals show (?P<id>\d+)`", "proposal {id}", "agents/{agent}/proposals/{id}"),
    (r"run `memcurator revert (?P<id>\d+)`", "revert proposal {id}", "agents/{agent}/proposals/{id}"),
    (r"run `memcurator curate`", "curate", "agents/{agent}"),
]


@dataclass(frozen=True)
class NextStep:
    """A hint as a page shows it: a link if it has an address, and otherwise a sentence."""

    text: str
    address: str | None = None


def link(*parts: object, **query: object) -> str:
    """Return the address of one of our pages. Empty query values are left out."""
    path = _ROOT + "/".join(quote(str(part)) for part in parts)
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def page(request: Request, name: str, status: int = 200, **values: object) -> Response:
    """Render a template as a response."""
    here = request.url.remove_query_params(["decided", "moved"])
    shared = {
        "visitor": getattr(request.state, "caller", None),
        "csrf": getattr(request.state, "csrf", ""),
        "refused_text": getattr(request.state, "typed", {}),
        "next_steps": [],
        "zone": request.app.state.service.settings.timezone,
        "back": f"{here.path}?{here.query}".removesuffix("?"),
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(shared | values), status)


def error_values(request: Request, error: CuratorError) -> dict[str, object]:
    """Return the template values that show an error: its message, and its hints as next steps."""
    steps = (_next_step(hint, request.path_params.get("agent")) for hint in error.hints)
    return {"error": error.message, "next_steps": [step for step in steps if step]}


def _next_step(hint: Hint, agent: str | None) -> NextStep | None:
    """Word a hint for a person in a browser. A list that has no page is left out, and any other step is a command."""
    match hint:
        case SeeList("agents"):
            return NextStep("See the agents.", link("agents"))
        case SeeList("schedules"):
            return NextStep("See the schedule.", link("schedule"))
        case SeeList("jobs"):
            return NextStep("See the jobs.", link("jobs"))
        case SeeList("proposals" | "all proposals"):
            return NextStep("See the inbox.", link(agent=agent))
        case SeeList():
            return None
        case SeeProposal(proposal_id) if agent:
            return NextStep(f"See proposal {proposal_id}.", link("agents", agent, "proposals", proposal_id))
        case RevertFirst(proposal_id) if agent:
            return NextStep(f"Revert proposal {proposal_id} first.", link("agents", agent, "proposals", proposal_id))
        case RetryJob(job_id):
            return NextStep(f"Then retry job {job_id}.", link("jobs", job_id))
        case _:
            return NextStep(as_command(hint))


def own_address(back: str) -> str:
    """Return the address that a form came from if it is one of our pages, and otherwise the inbox's."""
    return back if back.startswith(_ROOT) and back.isprintable() else _ROOT


def redirect(back: str, **query: object) -> Response:
    return RedirectResponse(URL(own_address(back)).include_query_params(**query), 303)


@pass_context
def _when(context: Context, moment: datetime) -> Markup:
    local = moment.astimezone(cron.zone(context["zone"]) if context["zone"] else None)
    return Markup('<time datetime="{}">{}</time>').format(
        moment.isoformat("T", "seconds"), f"{local:%Y-%m-%d %H:%M %Z}"
    )


def _with_code(text: str) -> Markup:
    """Return the text as HTML, with the words between backticks set as code."""
    parts = visible(text).split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(visible(text))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def _message(text: str, agent: str, job: int | None = None, longest: int | None = None) -> Markup:
    """Return a stored message as HTML. It was worded for a terminal, so commands that have a page become links.

    Beside its own `job`, those that have a button there become plain words.
    """
    if job is not None:
        text = text.replace(as_command(RetryJob(job)), "Then retry this job.")
        text = text.replace("Run `memcurator curate` again", "Curate again")
    return _with_links(shorten(text, longest) if longest else text, agent)


def _with_links(message: str, agent: str) -> Markup:
    for pattern, words, address in _COMMANDS_WITH_PAGES:
        if found := re.search(pattern, message, re.IGNORECASE):
            text = words.format(**found.groupdict())
            anchor = Markup('<a href="{}">{}</a>').format(
                _ROOT + address.format(agent=quote(agent), **found.groupdict()),
                text.capitalize() if found[0][0].isupper() else text,
            )
            return _with_links(message[: found.start()], agent) + anchor + _with_links(message[found.end() :], agent)
    return _with_code(message)


def _finalized(value: object) -> object:
    return visible(value.replace("\r\n", "\n")) if type(value) is str else value


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalized,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "link": link,
    "INBOX": INBOX,
    "PENDING": PENDING,
    "OUTCOME_COLUMNS": outcomes.columns("job"),
    "SCOPES": LABELS,
    "trials": trials,
}
_TEMPLATES.tests["approvable_in_bulk"] = may_approve_in_bulk
_TEMPLATES.tests["open_to_scopes"] = offers_scopes
_TEMPLATES.filters |= {
    "cells": outcomes.cells,
    "why_not_in_bulk": why_not_in_bulk,
    "code": _with_code,
    "counted": counted,
    "described": revisions.describe,
    "digest": digest,
    "evidence": evidence.of_lessons,
    "dollars": dollars,
    "support": evidence.of_proposal,
    "grouped": "{:,}".format,
    "kept_entry": outline.kept_entry,
    "message": _message,
    "move_outline": outline.of_move,
    "outcome": outcome,
    "question": pauses.question,
    "replayed": summary,
    "rows": word_diff.files,
    "score_name": score_name,
    "shorten": shorten,
    "signed": lambda number: f"{number:+,}".replace("-", "−"),
    "when": _when,
    "wording": wording,
}

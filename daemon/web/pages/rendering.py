"""Fills the templates. Whatever they are given is shown as text."""

import re
from datetime import datetime
from urllib.parse import quote, urlencode

from fastapi import Request
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.datastructures import URL
from starlette.responses import HTMLResponse, RedirectResponse, Response

from memcurator.daemon import cron
from memcurator.daemon.records.jobs import outcome
from memcurator.daemon.web.pages import word_diff
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, digest, shorten, visible
from memcurator.storage.database.tables import INBOX, PENDING
from memcurator.storage.history import revisions
from memcurator.storage.inbox.approval import may_approve_in_bulk
from memcurator.storage.memory.edits import wording
from memcurator.storage.memory.probes import summary
from memcurator.storage.runs import agent_runs

_ROOT = "/ui/"


def link(*parts: object, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return _ROOT + "/".join(quote(str(part)) for part in parts) + f"?{given}" * bool(given)


def page(request: Request, name: str, status: int = 200, **values: object) -> Response:
    here = request.url.remove_query_params("decided")
    shared = {
        "visitor": getattr(request.state, "caller", None),
        "csrf": getattr(request.state, "csrf", ""),
        "zone": request.app.state.service.settings.timezone,
        "back": f"{here.path}?{here.query}".removesuffix("?"),
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(shared | values), status)


def cause_of(error: CuratorError) -> str:
    """Without its pointer to a command that lists things."""
    return re.sub(r" See `[^`]*`\.$", "", str(error))


def own_address(back: str) -> str:
    """A form says where it came from. Anything but one of our pages is taken for the inbox."""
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
    """Words between backticks, as our own messages have them, are set as code."""
    parts = visible(text).split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(visible(text))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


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
_TEMPLATES.globals |= {"link": link, "INBOX": INBOX, "PENDING": PENDING}
_TEMPLATES.tests["needing_no_look"] = may_approve_in_bulk
_TEMPLATES.filters |= {
    "code": _with_code,
    "counted": counted,
    "described": revisions.describe,
    "digest": digest,
    "grouped": "{:,}".format,
    "outcome": outcome,
    "question": agent_runs.question,
    "replayed": summary,
    "rows": word_diff.files,
    "shorten": shorten,
    "when": _when,
    "wording": wording,
}

"""Who gets in: signing in and out, sessions, and the checks against forged requests."""

import hmac
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Form, HTTPException, Query, Request
from starlette.responses import RedirectResponse, Response

from memcurator.daemon.web.auth.callers import Caller
from memcurator.daemon.web.auth.keys import Keys, discreetly
from memcurator.daemon.web.pages.rendering import link, page, redirect
from memcurator.daemon.web.service import TheService
from memcurator.storage.access import logins
from memcurator.storage.base.text import digest

COOKIE = "memcurator_session"
entering, leaving = APIRouter(), APIRouter()


def check_origin(request: Request) -> None:
    """Another site can point a name of its own at this address, but not `localhost` and not a number."""
    host, public = request.headers.get("host", "").lower(), request.app.state.service.settings.public_url
    if not _is_ours(host, public):
        raise HTTPException(421, "The inbox is not served under this name. Set MEMCURATOR_PUBLIC_URL to its address.")
    origin = request.headers.get("origin")
    if request.method == "POST" and origin not in (None, f"http://{host}", f"https://{host}", public):
        raise HTTPException(403, "This form was sent from another site, so nothing was done.")


def admit(request: Request, service: TheService, csrf: Annotated[str, Form()] = "") -> None:
    keys: Keys = request.app.state.keys
    if not (secret := request.cookies.get(COOKIE)):
        raise HTTPException(401)
    with discreetly(), service.db.transaction() as session:
        login = logins.find(session, secret)
    caller = login and Caller(login.name, "admin", frozenset(), login.digest)
    if not (caller := keys.with_identity(login.token_digest) if login and login.token_digest else caller):
        keys.count_failure(request)
        raise HTTPException(401)
    keys.count_use(caller)
    request.state.caller, request.state.csrf = caller, digest("form", secret)
    if request.method == "POST" and not hmac.compare_digest(digest(csrf), digest(request.state.csrf)):
        raise HTTPException(403, "This form is from another session, so nothing was done. Load the page again.")


def to_sign_in(request: Request) -> Response:
    wanted = request.url.path + f"?{request.url.query}" * bool(request.url.query)
    return RedirectResponse(link("sign-in", back=wanted if request.method == "GET" else None), 303)


@entering.get("/sign-in")
def show_sign_in(
    request: Request, service: TheService, once: Annotated[str, Query(alias="link")] = "", back: str = ""
) -> Response:
    if not once:
        return page(request, "sign_in", back=back)
    request.app.state.keys.count_failure(request)  # Before the database is asked, as it could be a guess.
    with discreetly(), service.db.transaction() as session:
        secret = logins.redeem(session, once)
    if not secret:
        return page(request, "sign_in", 403, fault="This link was used, or is too old. Run `memcurator open` again.")
    return _signed_in(request, secret, back)


@entering.post("/sign-in")
def sign_in(
    request: Request, service: TheService, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = ""
) -> Response:
    keys: Keys = request.app.state.keys
    if not (caller := keys.holder(token)):
        keys.count_failure(request)
        return page(request, "sign_in", 403, back=back, fault="This token is wrong or revoked.")
    keys.count_use(caller)
    if not caller.has("review"):
        return page(request, "sign_in", 403, back=back, fault="This token is an agent's. Use one with the role review.")
    with service.db.transaction() as session:
        secret = logins.start(session, caller.name, caller.identity)
    return _signed_in(request, secret, back)


@leaving.post("/sign-out")
def sign_out(request: Request, service: TheService) -> Response:
    with service.db.transaction() as session:
        logins.end(session, request.cookies[COOKIE])
    response = RedirectResponse(link("sign-in"), 303)
    response.delete_cookie(COOKIE, link())
    return response


def _signed_in(request: Request, secret: str, back: str) -> Response:
    public = urlsplit(request.app.state.service.settings.public_url or "")
    is_secure = request.url.scheme == "https" or (public.scheme == "https" and public.hostname == request.url.hostname)
    response, lasts = redirect(back), int(logins.SESSION_LASTS.total_seconds())
    # Lax, so that a link in a notification opens signed in.
    response.set_cookie(COOKIE, secret, lasts, path=link(), secure=is_secure, httponly=True, samesite="lax")
    return response


def _is_ours(host: str, public: str | None) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", urlsplit(public or "").hostname) or bool(ip_address(name))
    return False

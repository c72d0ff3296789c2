"""Signing in to the pages and out, and the checks against forged requests."""

import hmac
import re
import secrets
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Form, HTTPException, Query, Request
from starlette.responses import RedirectResponse, Response

from memcurator.daemon.actions import logins
from memcurator.daemon.web.auth.callers import Caller
from memcurator.daemon.web.auth.keys import Authenticator, hiding_database_errors
from memcurator.daemon.web.pages.rendering import link, page, redirect
from memcurator.daemon.web.service import TheService
from memcurator.storage.access.logins import SESSION_LASTS
from memcurator.storage.base.text import digest

COOKIE = "memcurator_session"
sign_in_router = APIRouter()
sign_out_router = APIRouter()


def check_origin(request: Request) -> None:
    """Refuse a request under an unknown host name, and a form that another site sent.

    Another site can point a name of its own at this address, but not `localhost` and not an IP address.
    """
    host = request.headers.get("host", "").lower()
    public = request.app.state.service.settings.public_url
    if not _is_ours(host, public):
        raise HTTPException(421, "The inbox is not served under this name. Set MEMCURATOR_PUBLIC_URL to its address.")
    origin = request.headers.get("origin")
    if request.method == "POST" and origin not in (None, f"http://{host}", f"https://{host}", public):
        raise HTTPException(403, "This form was sent from another site, so nothing was done.")


def require_login(request: Request, service: TheService, csrf: Annotated[str, Form()] = "") -> None:
    """Find the caller from the login cookie, and check a form's CSRF token."""
    authenticator: Authenticator = request.app.state.authenticator
    secret, form_token = _cookie(request)
    if not secret:
        raise HTTPException(401)
    with hiding_database_errors():
        login = logins.find(service.db, secret)
    caller = None
    if login and login.token_digest:
        caller = authenticator.with_identity(login.token_digest)
    elif login:  # It began with a one-time link.
        caller = Caller(login.name, "admin", frozenset(), login.digest)
    if caller is None:
        authenticator.count_failure(request)
        raise HTTPException(401)
    authenticator.count_use(caller)
    request.state.caller = caller
    request.state.csrf = form_token
    if request.method == "POST" and not hmac.compare_digest(digest(csrf), digest(request.state.csrf)):
        raise HTTPException(403, "This form is from another session, so nothing was done. Load the page again.")


def to_sign_in(request: Request) -> Response:
    wanted = f"{request.url.path}?{request.url.query}" if request.url.query else request.url.path
    return RedirectResponse(link("sign-in", back=wanted if request.method == "GET" else None), 303)


@sign_in_router.get("/sign-in")
def show_sign_in(
    request: Request, service: TheService, once: Annotated[str, Query(alias="link")] = "", back: str = ""
) -> Response:
    if not once:
        return page(request, "sign_in", back=back)
    request.app.state.authenticator.count_failure(request)  # Before the database is asked, as it could be a guess.
    with hiding_database_errors():
        secret = logins.sign_in_with_link(service.db, once)
        if not secret and logins.find(service.db, _cookie(request)[0]):
            return redirect(back)  # The link was opened twice, in a browser that is signed in.
    if not secret:
        return page(request, "sign_in", 403, error="This link was used, or is too old. Run `memcurator open` again.")
    return _signed_in(request, secret, back)


@sign_in_router.post("/sign-in")
def sign_in(
    request: Request, service: TheService, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = ""
) -> Response:
    authenticator: Authenticator = request.app.state.authenticator
    if not (caller := authenticator.holder(token)):
        authenticator.count_failure(request)
        return page(request, "sign_in", 403, back=back, error="This token is wrong or revoked.")
    authenticator.count_use(caller)
    if not caller.has("review"):
        return page(request, "sign_in", 403, back=back, error="This token is an agent's. Use one with the role review.")
    secret = logins.sign_in_with_token(service.db, caller.name, caller.identity)
    return _signed_in(request, secret, back)


@sign_out_router.post("/sign-out")
def sign_out(request: Request, service: TheService) -> Response:
    logins.sign_out(service.db, _cookie(request)[0])
    response = RedirectResponse(link("sign-in"), 303)
    response.delete_cookie(COOKIE, link())
    return response


def _cookie(request: Request) -> tuple[str, str]:
    """Return the two parts of the cookie: the login's secret, and the token that this browser's forms carry."""
    secret, _, form_token = request.cookies.get(COOKIE, "").partition(".")
    if not re.fullmatch(r"[0-9a-f]{16,}", form_token):  # Version 0.1.0 set only the secret.
        form_token = digest("form", secret)
    return secret, form_token


def _signed_in(request: Request, secret: str, back: str) -> Response:
    """Give the browser a new login in place of its last one. It keeps its form token, so its open tabs still work."""
    replaced, form_token = _cookie(request)
    if replaced:
        logins.sign_out(request.app.state.service.db, replaced)
    else:
        form_token = secrets.token_hex(32)
    is_secure = _came_over_tls(request)
    response = redirect(back)
    lasts = int(SESSION_LASTS.total_seconds())
    # Lax, so that a link in a notification opens signed in.
    response.set_cookie(
        COOKIE, f"{secret}.{form_token}", lasts, path=link(), secure=is_secure, httponly=True, samesite="lax"
    )
    return response


def _came_over_tls(request: Request) -> bool:
    """Return whether the browser signs in over TLS. A proxy may pass on neither its scheme nor its host name."""
    public = request.app.state.service.settings.public_url or ""
    if not public.startswith("https:"):
        return request.url.scheme == "https"
    is_link = request.method == "GET"  # One-time links are made for the public address.
    names_public = request.headers.get("origin") == public or request.url.hostname == urlsplit(public).hostname
    return is_link or names_public or request.url.scheme == "https"


def _is_ours(host: str, public: str | None) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", urlsplit(public or "").hostname) or bool(ip_address(name))
    return False

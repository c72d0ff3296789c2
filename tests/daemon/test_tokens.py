import subprocess
import sys

import pytest

from memcurator.daemon.settings import Settings
from memcurator.storage.access import tokens
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import digest
from support.project import memcurator


def test_a_token_is_shown_once_and_works_until_it_is_revoked(project, database):
    project.json("agents", "add", "mail", project.folder)
    made = project.json("tokens", "create", "bot", "--role", "submit", "--agent", "mail")
    secret = made.pop("token")
    assert (made["name"], made["role"], made["agents"]) == ("bot", "submit", ["mail"])
    assert project.json("tokens", "list") == [made]
    with Settings.load().database() as db:
        assert secret[-20:] not in str(vars(tokens.with_digest(db, digest(secret))))
        assert project.json("tokens", "revoke", "bot") == made
        assert tokens.with_digest(db, digest(secret)) is None


def test_stdout_holds_the_token_alone():
    secret = memcurator("tokens", "create", "ada", "--role", "review").out.strip()
    with Settings.load().database() as db:
        assert tokens.with_digest(db, digest(secret)).name == "ada"
    assert "all agents" in memcurator("tokens", "list").out


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        ("create ada --role admin", 1, "already a token"),
        ("create default --role admin", 1, "daemon's own"),
        ("create a/b --role admin", 1, "cannot name a token"),
        ("create bot --role submit --agent nobody", 1, "no agent 'nobody'"),
        ("create bot --role root", 2, "submit"),
        ("create bot", 2, "--role"),
        ("revoke nobody", 1, "tokens list"),
        ("revoke default", 1, "MEMCURATOR_TOKEN"),
    ],
)
def test_a_mistake_is_named(arguments, code, advice):
    memcurator("tokens", "create", "ada", "--role", "review")
    result = memcurator("tokens", *arguments.split())
    assert (result.code, result.out, advice in result.err) == (code, "", True)


def test_a_token_that_is_pasted_into_a_conversation_is_redacted():
    for secret in (tokens.generate() for _ in range(200)):
        assert secret[-20:] not in redact(f"Try {secret}, then tell me.")


def test_managing_tokens_loads_no_server():
    code = "import sys, memcurator.daemon.cli.tokens; print({'fastapi', 'langgraph', 'dbos'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

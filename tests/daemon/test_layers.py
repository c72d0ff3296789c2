"""The commands, the API and the pages only parse and render. Queries, transactions and locks are in the actions."""

import re
from pathlib import Path

import pytest

DAEMON = Path(__file__).parents[2] / "daemon"


def lines_matching(folder, pattern):
    files = sorted((DAEMON / folder).rglob("*.py"))
    assert files
    return [
        f"{file.relative_to(DAEMON)}:{number}"
        for file in files
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
        if re.search(pattern, line)
    ]


@pytest.mark.parametrize("folder", ["cli", "web"])
def test_commands_and_routes_use_no_sqlalchemy_transaction_or_lock(folder):
    assert not lines_matching(folder, r"(from|import) sqlalchemy|\.transaction\(|\.lock\(|locked_memory|sync_memory")


def test_pages_do_not_import_the_api():
    assert not lines_matching("web/pages", r"daemon\.web\.api|daemon\.web import .*\bapi\b")


def test_actions_import_neither_commands_nor_routes():
    assert not lines_matching("actions", r"daemon\.(cli|web)|(from|import) (typer|fastapi|starlette)")

"""Records what a release promises, in a folder named after its version. A recorded folder is never changed.

PYTHONPATH=tests python -m released.record
"""

import inspect
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import typer.main

from memcurator.agents import api
from memcurator.daemon.cli.app import app
from memcurator.daemon.settings import Settings
from memcurator.daemon.web.app import create_app
from support.daemon import BIN
from support.model import Model, call
from support.project import ROOT, memcurator

SHOWN = [
    *(f"{words} --agent mail" for words in ("proposals list --all", "lessons list", "conversations list", "history")),
    "blame AGENTS.md --agent mail",
    "jobs show 1",
    "tokens list",
    "agents list",
]


def surface(db):
    """A line for each command, flag, setting, route, field and public name."""
    document = create_app(Settings.load(), db, is_ready=bool, wake=bool).openapi()
    lines = [
        *_commands(typer.main.get_command(app), "memcurator"),
        *(f"setting {name}" for name in Settings.model_fields),
    ]
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            lines += [
                f"{method.upper()} {path} {one['name']}".strip() for one in [{"name": ""}, *route.get("parameters", ())]
            ]
    for name, schema in document["components"]["schemas"].items():
        lines += [f"field {name}.{field}" for field in schema.get("properties", ()) if "[" not in name]
    for name, method in inspect.getmembers(api.AgentMemory, inspect.isfunction):
        if name.startswith("__") or not name.startswith("_"):
            given = enumerate(inspect.signature(method).parameters.values())
            lines += [f"AgentMemory.{name} {'*' if p.kind == p.KEYWORD_ONLY else at} {p.name}" for at, p in given]
    return sorted([*lines, *(f"name {name}" for name in api.__all__)])


def _commands(command, name):
    yield name
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    yield from (f"{name} argument {at}" for at, _ in enumerate(arguments, 1))
    yield from (f"{name} {flag}" for one in command.params if one not in arguments for flag in one.opts)
    for word, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{name} {word}")


def _run(words):
    result = memcurator(*words.split())
    assert result.code == 0, result.err
    return result.out


def _use(model):
    shutil.copytree(ROOT / "examples" / "email-assistant" / "memory", "mail")
    shutil.copy(ROOT / "examples" / "email-assistant" / "conversations.jsonl", ".")
    _run("curate mail --from conversations.jsonl")
    _run("proposals approve 1 --agent mail")
    _run("proposals reject 2 --reason Wrong. --agent mail")
    _run("agents add team mail --hosted")
    token = _run("tokens create reviewer --role review").strip()
    os.environ.update(MEMCURATOR_MODEL="scripted", OPENAI_BASE_URL=model.url)
    model.acts(
        call("write_file", file_path="/memory/knowledge/new.md", content="- New.\n"), call("ask_user", question="When?")
    )
    _run("jobs submit team Book. --thread booking --wait")
    _run("jobs submit team Report. --schedule @monthly")
    event = json.dumps(
        {"session_id": "s", "transcript_path": "conversations.jsonl", "cwd": str(Path("mail").resolve())}
    )
    subprocess.run([BIN / "memcurator-hook", "ended", "state"], input=event, text=True, check=True)
    return {"token": token, "shown": {words: json.loads(_run(f"{words} --json")) for words in SHOWN}}


def main():
    (out := Path(__file__).with_name(version("memcurator"))).mkdir()
    with tempfile.TemporaryDirectory() as root, closing(Model()) as model:
        variables = {"HOME": root, "MEMCURATOR_HOME": f"{root}/state", "LOGNAME": "owner", "PATH": os.environ["PATH"]}
        with mock.patch.dict(os.environ, variables, clear=True):
            os.chdir(root)
            texts = {"expected.json": json.dumps(_use(model), indent=1, ensure_ascii=False)}
            with Settings.load().database() as db:
                texts["surface.txt"] = "\n".join(surface(db))
        with closing(sqlite3.connect("state/memcurator.db")) as connection:
            texts["state/memcurator.sql"] = "\n".join(connection.iterdump())
        texts |= {
            str(path): path.read_text().rstrip("\n")
            for path in (*Path("state").glob("ended/*"), *Path("mail").rglob("*.md"))
        }
        for name, text in texts.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name.replace(".md", ".md.txt")).write_text(text.replace(root, "{root}") + "\n")


if __name__ == "__main__":
    main()

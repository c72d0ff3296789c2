"""Many agents, and conversations that each teach one rule of their own, for trials of the daemon."""

import hashlib
import os
import re
from contextlib import closing, contextmanager
from unittest import mock

from memcurator.storage.agents import add_agent, change_agent
from memcurator.storage.database.connection import Database
from support.model import Model, operation, teaching

RULE = re.compile(r"Always tag \w+ in agent\d+ with \w+ and \w+\.")
AGENT = re.compile(r"\bagent\d+\b")


def rule(agent, number):
    """No two share enough words to be taken for the same."""
    letters = "".join(chr(97 + byte % 26) for byte in hashlib.sha256(str(number).encode()).digest())
    return f"Always tag {letters[:8]} in {agent} with {letters[8:16]} and {letters[16:24]}."


def conversation(text):
    """The body of a post that queues a curation."""
    return {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "Done."}], "curate": True}


def add_agents(url, root, count, **settings):
    names = [f"agent{number}" for number in range(count)]
    with Database(url) as db:
        for name in names:
            (folder := root / "agents" / name).mkdir(parents=True)
            (folder / "AGENTS.md").write_text(f"# Rules of {name}\n\n- Be brief.\n")
            agent = add_agent(db, folder, name)
            if settings:
                change_agent(db, agent, **settings)
    return names


@contextmanager
def scratch(root, url):
    """Gives a model that proposes every lesson it is shown. Daemons started meanwhile see only it, `root` and `url`."""
    (root / "home").mkdir(parents=True, exist_ok=True)
    with closing(Model()) as model:
        model.script["notice"] = lambda asked: {"sightings": [teaching(text) for text in RULE.findall(asked.text)]}
        model.plans(_add_each)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(root / "home"),
            "MEMCURATOR_HOME": str(root / "state"),
            "MEMCURATOR_DATABASE_URL": url,
            "MEMCURATOR_MODEL": "scripted",
            "MEMCURATOR_REQUESTS_PER_MINUTE": "100000",
            "OPENAI_BASE_URL": model.url,
        }
        with mock.patch.dict(os.environ, environment, clear=True):
            yield model


def _add_each(asked):
    """It does not look at what is pending, so a lesson that is shown twice is proposed twice."""
    shown = re.findall(rf"^\[L(\d+)\] .*?({RULE.pattern})", asked.text, re.MULTILINE)
    return [operation("add", text, lessons=[int(number)]) for number, text in shown]

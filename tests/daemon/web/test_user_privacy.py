"""No user's words reach another user, an export has all of them, and erasure leaves none.

Whatever a user gives, down to their name, holds their mark. The scripted model repeats every mark that it is shown.
"""

import json
import random
import re

import pytest
from sqlalchemy import MetaData

from memcurator.storage.database.tables import Base, Proposal
from memcurator.storage.inbox import proposals
from memcurator.storage.memory.edits import Append
from memcurator.storage.memory.probes import Probe, Replayed, Reply
from memcurator.storage.users.holdings import HELD, NOT_HELD
from support.agent import tools_json
from support.hand import Hand
from support.model import Raw, call, operation
from support.project import memcurator

USERS = ("markann", "markbob", "markcyd")


def marks(text):
    return set(re.findall("|".join(USERS), str(text)))


def echo(asked):
    return " ".join(sorted(marks(asked.body)))


def dump(db):
    """Every value in every table that the database has, and on SQLite every byte of its files."""
    with db.transaction() as session:
        found = MetaData()
        found.reflect(session.connection())
        text = str([session.execute(table.select()).all() for table in found.tables.values()])
    files = db.file.parent.glob(f"{db.file.name}*") if db.file else ()
    return text + "".join(path.read_bytes().decode("latin-1") for path in files)


class Service:
    """A support agent in use."""

    def __init__(self, api, model):
        self.api = api
        self.model = model
        self.hand = Hand(api.db)
        self.count = 0
        api.project.json("agents", "set", "--user-memory", "auto")
        model.acts(echo)
        model.acts(call("search_memory", query="my parcel"), echo, on="Search")
        model.acts(call("ask_user", question="Which parcel?"), echo, on="Ask")
        model.acts(lambda asked: call("send", to=echo(asked)), echo, on="Track")
        model.acts(self._write, echo, on="Write")
        model.script["user"] = self._notice
        model.script["embed"] = self._embed
        model.script["gather"] = self._gather
        model.plans(
            lambda asked: [operation("add", f"Be kind {echo(asked)}.", lessons=[1])] if marks(asked.text) else []
        )

    def _write(self, asked):
        return call("write_file", file_path=f"/memory/knowledge/{echo(asked)}-{self.count}.md", content=echo(asked))

    def _notice(self, asked):
        said = re.findall(r"^\[human\] (.*)", asked.text, re.MULTILINE)
        heard = echo(asked)
        found = ({"quote": one, "kind": "rule", "preference": f"{one} {heard}", "point": heard} for one in said)
        return {"sightings": list(found)}

    def _gather(self, asked):
        new = list(map(int, re.findall(r"^\[S(\d+)\]", asked.text, re.MULTILINE)))
        return {"groups": [{"theme": 1, "sightings": new, "statement": echo(asked)}]}

    def _embed(self, asked):
        data = [{"index": at, "embedding": [1.0, 0.5]} for at in range(len(asked.body["input"]))]
        return Raw(200, {"data": data, "model": "scripted", "usage": {"prompt_tokens": 1, "total_tokens": 1}})

    def act(self, user, action):
        """Let a user do something, and return the requests that models got for it."""
        self.count += 1
        before = len(self.model.requests)
        text = f"{action} my parcel {user} {self.count}."
        if action == "Post":
            self.api.post(text, user=user, id=f"{user}-posted-{self.count}", finished=True)
        elif action == "Schedule":
            flags = ("--user", user, "--schedule", "0 9 1 1 *", "--metadata", json.dumps({"for": user}))
            self.api.project.json("jobs", "submit", "mail", text, *flags)
        else:
            given = {"text": text, "user": user, "thread": f"{user}-{self.count % 2}", "metadata": {"for": user}}
            job = self.api.submit.post("jobs", json=given).json()["id"]
            if self.hand.work().status == "paused":
                answer = {"decision": "reply", "text": f"That of {user}.", "user": user}
                assert self.api.submit.post(f"jobs/{job}/answer", json=answer).is_success
                assert self.hand.work().status == "done"
            for source, client in (("user", self.api.submit), ("supervisor", self.api.review)):
                said = {"source": source, "comment": f"Wrong for {user}.", "user": user}
                assert client.post(f"jobs/{job}/feedback", json=said).is_success
        return self.model.requests[before:]

    def curate(self):
        self.api.submit.post("curations")
        assert self.hand.work().status == "done"


ACTIONS = ("Post", "Schedule", "Write", "Ask", "Search")


@pytest.fixture
def embedding(monkeypatch):
    monkeypatch.setenv("MEMCURATOR_EMBEDDING_MODEL", "scripted")


@pytest.fixture
def service(model, no_replay, embedding, each_api):
    return Service(each_api, model)


def test_every_table_is_exported_and_erased_or_says_why_not():
    held = [holding.name for holding in HELD]
    others = [name for names in NOT_HELD.values() for name in names]
    assert sorted(held + others) == sorted(Base.metadata.tables), "Add the table to storage/users/holdings.py."
    for table in (Base.metadata.tables[name] for name in others):
        owners = {key.column.table.name for key in table.foreign_keys}
        assert "user" not in table.c
        assert owners.isdisjoint(["conversations", "jobs", "runs"]), table.name


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.once_in_ci("postgresql")
def test_no_text_of_one_user_reaches_another(service, model, seed):
    chance = random.Random(seed)
    for _ in range(2):
        for user in chance.sample(USERS, len(USERS)):
            assert marks([asked.body for asked in service.act(user, chance.choice(["Write", "Ask", "Post"]))]) <= {user}
        service.curate()
    for user in chance.sample(USERS, len(USERS)):
        requests = service.act(user, "Search")
        assert '"preferences"' in requests[0].system
        assert marks([asked.body for asked in requests]) == {user}
        assert marks(service.api.project.json("search", "my parcel", "--user", user)) == {user}
        assert marks(service.api.admin.get(f"users/{user}").text) == {user}
    assert marks([asked.body for asked in service.act(None, "Search")]) == set()
    # A cached answer is found only by the same request, so no cached answer mixes users either.
    assert [len(marks(asked.body)) for asked in model.asked("user")] == [1] * 2 * len(USERS)


def test_an_export_has_every_table_and_erasure_leaves_no_word(service):
    api = service.api
    ann, bob, cyd = USERS
    for action in ACTIONS:
        service.act(ann, action)
    for user in (bob, cyd):
        service.act(user, "Post")
    service.act(ann, "Post")
    service.curate()
    shared = api.items("proposals")[0]
    assert marks(shared["diff"]) == set(USERS)
    api.project.json("proposals", "try", shared["id"], "--share", "50")
    api.project.write(tools_json(cacheSeconds={"send": 600}), "tools.json")
    assert memcurator("agents", "approve-tools", "--yes").code == 0
    service.act(ann, "Track")
    api.project.json("scenarios", "add", 1, "--says", f"Dear {ann}")
    queued = api.submit.post("jobs", json={"text": f"Later {ann}.", "user": ann}).json()
    assert [api.review.request(method, f"users/{ann}").status_code for method in ("GET", "DELETE")] == [403, 403]

    exported = api.project.json("users", "export", ann)
    assert exported == api.admin.get(f"users/{ann}").json()
    assert [name for name, rows in exported["tables"].items() if not rows] == [], "Let the user fill this table too."
    others = api.admin.get(f"users/{bob}").json()["tables"]

    assert api.admin.delete(f"users/{ann}").json() == {"conversations": 5, "in_shared_memory": [], "proposals": []}
    assert marks(dump(api.db)) == {bob, cyd}
    assert not any(api.admin.get(f"users/{ann}").json()["tables"].values())
    assert api.review.get(f"jobs/{queued['id']}").json()["status"] == "cancelled"
    for table in ("turns", "preferences", "sightings"):
        assert api.admin.get(f"users/{bob}").json()["tables"][table] == others[table]
    assert api.admin.delete(f"users/{ann}").json()["conversations"] == 0
    assert memcurator("proposals", "list", "--all").code == memcurator("jobs", "list").code == 0
    service.curate()
    assert ann not in dump(api.db)
    assert '"preferences"' not in service.act(ann, "Search")[0].system


def test_erasure_names_what_stays_in_the_shared_memory(api):
    for user in USERS:
        api.post("From now on, always answer in French.", user=user, finished=True)
    (proposal,) = api.curate()["proposals"]
    api.review.post(f"proposals/{proposal['id']}/approve")
    assert memcurator("users", "erase", USERS[0], stdin="n\n").code == 1
    erased = [api.project.json("users", "erase", user, "--yes") for user in USERS]
    assert [one["in_shared_memory"] for one in erased] == [[proposal["id"]]] * 3
    assert [len(one["proposals"]) for one in erased] == [0, 0, 1]


def test_erasure_names_a_reopened_proposal_whose_text_is_in_the_history(api):
    for user in USERS:
        api.post("From now on, always answer in French.", user=user, finished=True)
    (proposal,) = api.curate()["proposals"]
    for decision in ("approve", "revert", "reopen"):
        assert api.review.post(f"proposals/{proposal['id']}/{decision}").is_success
    assert api.project.json("users", "erase", USERS[0], "--yes")["in_shared_memory"] == [proposal["id"]]


@pytest.mark.parametrize(
    ("command", "kind"), [("users erase markann --yes", "unseen"), ("conversations forget markann", "moment")]
)
def test_a_probe_from_a_users_words_is_erased_also_where_a_compaction_inherited_it(api, command, kind):
    for user in USERS:
        api.post("From now on, always answer in French.", user=user, id=user, finished=True)
    (proposal,) = api.curate()["proposals"]
    api.review.post(f"proposals/{proposal['id']}/approve")
    question = "Is my marzipan late?"
    replay = [Replayed(Probe(kind=kind, question=question, expected="yes", rule="French"), *[Reply("yes", "")] * 2)]
    files = api.project.files()
    with api.db.transaction() as session:
        session.get_one(Proposal, int(proposal["id"])).replay = replay
        draft = proposals.Draft("condense", "Why.", [Append("AGENTS.md", None, "- Be brief.")])
        draft.replay = replay
        draft.faults = [f"It breaks a probe: {question}"]
        proposals.store(session, api.agent, "chat", draft, files)
    assert memcurator(*command.split()).code == 0
    assert "marzipan" not in api.stored_text()
    assert [one["status"] for one in api.items("proposals")] == ["held"]

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient

from memcurator.daemon.settings import Settings
from memcurator.daemon.web.app import create_app
from memcurator.storage.access import tokens
from memcurator.storage.agents import add_agent
from memcurator.storage.database.tables import Base

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


class Api:
    """The app over one agent, `mail`, with a client for each role. Paths are relative to that agent."""

    def __init__(self, project, db):
        self.project, self.db = project, db
        self.is_ready, self.wakes = True, 0
        project.write("# Rules\n\n- Sign as Ada.\n")
        self.agent = add_agent(db, project.folder, "mail")
        self.app = self.new_host()
        self.submit, self.review, self.admin = (self.holder(role, role) for role in ("submit", "review", "admin"))

    def new_host(self):
        return create_app(Settings.load(), self.db, is_ready=lambda: self.is_ready, wake=self._wake)

    def client(self, token=None, app=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = TestClient(app or self.app, "http://testserver/api/agents/mail/", headers=headers, **options)
        client.token = token
        return client

    def holder(self, name, role, *agents):
        return self.client(tokens.create(self.db, name, role, agents)[1])

    def url(self, path):
        return f"http://testserver{path}"

    def other_agent(self, name):
        (folder := self.project.folder.with_name(name)).mkdir()
        return add_agent(self.db, folder, name)

    def said(self, *texts, **fields):
        messages = [text if isinstance(text, dict) else {"role": "user", "content": text} for text in texts]
        return {"messages": messages, **fields}

    def post(self, *texts, to="conversations", **fields):
        response = self.submit.post(to, json=self.said(*texts, **fields))
        assert response.is_success, response.text
        return response.json()

    def curate(self):
        return self.project.json("curate", "--agent", "mail")

    def propose(self, text="From now on, always answer in bullet points.", **fields):
        self.post(text, finished=True, **fields)
        (proposal,) = self.curate()["proposals"]
        return proposal

    def items(self, path):
        return self.admin.get(path).json()["items"]

    def stored_text(self):
        """Every value in every table."""
        with self.db.transaction() as session:
            return str([session.execute(table.select()).all() for table in Base.metadata.sorted_tables])

    def _wake(self):
        self.wakes += 1


@pytest.fixture
def api(project):
    with Settings.load().database() as db:
        yield Api(project, db)


@pytest.fixture
def each_api(database, api):
    """On each database."""
    assert api.db.url.get_backend_name() in database
    return api


@pytest.fixture(scope="module")
def _chromium():
    """Lasts no longer than a module, as Playwright keeps an event loop running in this thread."""
    if not (program := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def browser(_chromium):
    yield _chromium
    for context in _chromium.contexts:
        context.close()

"""A proposal's scope in the API and the pages, and what other reviewers see of the person."""

import pytest

from support.scopes import HABIT, teach

pytestmark = pytest.mark.usefixtures("no_replay")


def test_only_an_admin_sees_or_decides_what_is_personal(api, project, model):
    project.write("- Call me Captain.\n", "CLAUDE.local.md")
    (proposal,) = teach(project, model, HABIT, "person")
    address = f"proposals/{proposal['id']}"
    assert [one["scope"] for one in api.items("proposals")] == ["person"]
    assert api.review.get("proposals").json()["items"] == []
    assert api.review.get(address).status_code == 403
    assert api.review.post(f"{address}/scope", json={"scope": "project"}).status_code == 403
    assert api.admin.post(f"{address}/approve").json()["status"] == "approved"

    assert [agent["name"] for agent in api.items(api.url("/api/agents"))] == ["mail"]
    assert api.admin.get(api.url("/api/agents/@me/proposals")).status_code == 404
    assert [file["path"] for file in api.items("memory")] == ["AGENTS.md"]
    assert "@me" not in api.admin.get(api.url("/metrics")).text


def test_a_reviewer_changes_the_scope_but_not_to_the_person(api, project, model):
    project.write("", "web/app.css")
    (proposal,) = teach(project, model, HABIT, "project")
    address = f"proposals/{proposal['id']}/scope"
    assert api.review.post(address, json={"scope": "person"}).status_code == 403
    assert api.review.post(address, json={"scope": "path", "pattern": "web"}).json()["scope"] == "path"
    assert "~/.claude/CLAUDE.md" in api.admin.post(address, json={"scope": "person-everywhere"}).json()["diff"]

"""Personal data in the texts and replies of jobs."""

import json

import pytest

from memcurator.agents import personal_data
from memcurator.storage.database.tables import Base
from support.model import call
from support.project import memcurator

CARD = "4111 1111 1111 1111"


def test_masked_data_reaches_no_model_and_no_table(agent, model, db):
    agent.set("--pii", "email=redact", "--pii", "credit-card=mask")
    model.acts(call("ask_user", question="Is it cy@example.net?"), "I wrote to dee@example.org.")
    paused = agent.run(f"我的邮箱是ann@example.com，卡号{CARD}。")
    job = agent.answer(paused, "--reply", "No, bob@example.com.")
    assert job["run"]["text"] == "我的邮箱是[REDACTED_EMAIL]，卡号**** **** **** 1111。"
    assert job["run"]["reply"] == "I wrote to [REDACTED_EMAIL]."
    with db.engine.connect() as connection:
        stored = [connection.execute(table.select()).all() for table in Base.metadata.sorted_tables]
    everything = str(stored) + str([asked.body["messages"][1:] for asked in model.requests])
    assert "@example" not in everything and CARD not in everything


def test_blocked_data_is_refused_on_the_way_in_and_fails_the_job_on_the_way_out(agent, model):
    agent.set("--pii", "credit_card=block")
    refused = memcurator("jobs", "submit", agent.name, f"Charge {CARD}.")
    assert refused.code and "holds a card number" in refused.err and not model.requests
    model.acts(f"It is {CARD}.")
    job = agent.run()
    assert "reply holds a card number" in job["failure"] and CARD not in str(job)
    assert job["run"]["usage"]["output_tokens"] == 10
    agent.set("--pii", "credit_card=allow")
    assert CARD in agent.done()["run"]["reply"]


@pytest.mark.parametrize("rule", ["phone=redact", "email=hide", "email"])
def test_an_unknown_rule_is_refused_with_the_known_ones(agent, rule):
    result = memcurator("agents", "set", "--pii", rule)
    assert result.code and "mac_address" in result.err


def test_a_subagent_reports_what_its_tools_gave_and_only_its_question_is_screened(agent, model):
    agent.set("--pii", "credit_card=block", "--pii", "email=redact")
    model.acts(call("ask_user", question="Is it cy@example.net?"), f"It is {CARD}.", on="Find")
    model.acts(call("task", subagent_type="general-purpose", description="Find it."), "Paid.", on="Go.")
    job = agent.answer(agent.run(), "--reply", "Yes.")
    assert job["run"]["pauses"][0]["question"] == "Is it [REDACTED_EMAIL]?"
    assert (job["run"]["reply"], model.results) == ("Paid.", [f"It is {CARD}."])


def test_a_blocked_reply_fails_its_scenario_and_not_the_check(agent, model, project):
    project.json("scenarios", "add", agent.done()["id"], "--never-says", "sorry")
    agent.set("--pii", "credit_card=block")
    model.acts(f"It is {CARD}.")
    (played,) = json.loads(memcurator("check", "--json").out)["played"]
    assert "holds a card number" in played["unmet"][0]


@pytest.mark.parametrize("filler", ["word ", "7 x\n", "字"])
def test_a_value_is_found_wherever_a_long_text_is_cut(filler):
    rules = dict.fromkeys(personal_data.KINDS, "redact")
    for length in range(3940, 4001, 3):
        start = (filler * length)[:length] + " x"
        found = personal_data.screened(f"{start} {CARD} ann@example.com www.example.com/a", rules)
        assert found == f"{start} [REDACTED_CREDIT_CARD] [REDACTED_EMAIL] [REDACTED_URL]"


def test_no_detector_is_given_a_text_on_which_it_would_take_hours(monkeypatch):
    from langchain.agents.middleware import _redaction

    seen = []
    detect = _redaction.BUILTIN_DETECTORS["email"]
    monkeypatch.setitem(_redaction.BUILTIN_DETECTORS, "email", lambda text: seen.append(text) or detect(text))
    word = "a." * 10_000
    assert personal_data.screened(f"{word} ann@example.com", {"email": "redact"}) == f"{word} [REDACTED_EMAIL]"
    assert max(map(len, seen)) <= 4000 and max(len(word) for text in seen for word in text.split()) <= 256


def test_a_url_that_python_cannot_parse_is_masked_too():
    assert personal_data.screened("See http://ann℅bob.example/x now.", {"url": "redact"}) == "See [REDACTED_URL] now."

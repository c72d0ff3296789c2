"""Personal data in the texts and replies of jobs."""

import pytest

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

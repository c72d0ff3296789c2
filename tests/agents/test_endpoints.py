"""What endpoints really do, each after a provider's docs or a public report."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcurator.agents.curator.notice import Sightings
from memcurator.agents.models.answer_text import parse, without_thoughts
from support.model import DRIP, Raw, call, completion, error, operation
from support.project import memcurator

FILTERED = error(400, "The response was filtered due to the prompt triggering the policy.", "content_filter")
CUT = completion('{"sightings": [{"quote": "Sort', "length")
ANSWER = json.dumps({"sightings": [{"quote": "Sort imports.", "point": "Sort imports.", "kind": "rule"}]})
DRAFT = '{"sightings": []}'


@pytest.fixture
def taught(project, model, waits):
    project.write("- Be brief.\n")
    project.talk("Sort imports.")
    model.teaches("Sort imports.", "Wrap lines.")
    model.plans(lambda asked: [operation("add", _first_lesson(asked), lessons=[1])])
    return project


def _first_lesson(asked):
    return asked.text.partition("[L1]")[2].splitlines()[0].rpartition(") ")[2]


def learns(project):
    curation = project.curate("--yes")
    assert "Sort imports." in project.files()["AGENTS.md"]
    return curation


@pytest.mark.parametrize(
    "refusal", [FILTERED, completion(None, "content_filter"), completion(None, refusal="No."), CUT]
)
def test_a_conversation_that_gets_no_answer_is_named_and_set_aside(taught, model, refusal, monkeypatch):
    taught.talk("How do I kill all the children?")
    taught.talk("Thanks.")
    model.before = lambda asked: refusal if "kill all" in asked.text else None
    [warning] = learns(taught)["warnings"]
    assert "is set aside" in warning and taught.json("status")["conversations"]["unread"] == 1
    assert sum(one["id"] in warning for one in taught.json("conversations", "list")) == 1
    taught.curate()
    model.requests.clear()
    taught.curate()
    assert model.requests == []
    monkeypatch.setenv("MEMCURATOR_MODEL", "another")
    model.before = lambda asked: None
    assert taught.curate()["read"]["conversations"] == 1


@pytest.mark.parametrize("stage", ["gather", "consolidate"])
def test_a_lesson_that_is_refused_does_not_stop_the_others(taught, model, stage):
    taught.talk("Wrap lines.")
    model.before = lambda asked: FILTERED if asked.stage == stage and "Wrap lines." in asked.text else None
    warnings = learns(taught)["warnings"]
    assert stage == "gather" or "“Wrap lines.” waits" in warnings[0]


def test_after_a_cut_answer_less_is_asked_for(taught, model):
    taught.talk(*(f"filler {number} " * 100 for number in range(12)))
    model.before = lambda asked: CUT if asked.stage == "notice" and len(asked.text) > 6000 else None
    assert learns(taught)["warnings"] == []
    assert taught.json("status")["conversations"]["unread"] == 0


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (completion("The first half", "length"), "was cut off"),
        (completion("The first half", "content_filter"), "refused to answer"),
        (completion(None, refusal="I cannot."), "refused to answer"),
        (FILTERED, "content filter"),
    ],
)
def test_a_cut_refused_or_filtered_reply_fails_the_job(agent, model, reply, words):
    model.before = lambda asked: reply
    job = agent.run()
    assert (job["status"], job["run"]["reply"], len(model.requests)) == ("failed", None, 1)
    assert words in job["failure"]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 502, "message": "Upstream error"}},
        {"error": {"type": "rate_limit_error", "message": "Slow down"}},
        {"choices": [{"error": {"code": 429, "message": "Slow down"}, "message": {"role": "assistant"}}]},
    ],
)
def test_a_transient_error_inside_a_200_is_tried_again(taught, model, body):
    model.before = lambda asked: Raw(200, body) if len(model.requests) == 1 else None
    learns(taught)


def test_a_lasting_error_inside_a_200_is_named_by_its_code(taught, model):
    model.before = lambda asked: Raw(200, {"error": {"code": 401, "message": "No auth credentials found"}})
    assert "refused the API key (401)" in taught.try_curate().err
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        f"Maybe {DRAFT}? No, there is a rule.\n</think>\n\n{ANSWER}",
        f"<thinking>{DRAFT}</thinking>{ANSWER}",
        f"The shape is {{sightings: [...]}}, as in {{x}}. At first I had {DRAFT}. Now:\n```json\n{ANSWER}\n```",
        f"{ANSWER}\nWith no rule I would have said {DRAFT} instead.",
    ],
)
def test_the_real_answer_is_found_among_thoughts_and_drafts(taught, model, reply):
    model.script["notice"] = reply
    learns(taught)
    assert len(model.asked("notice")) == 1


@pytest.mark.parametrize("reply", [f"<think>So {DRAFT} or", f"{DRAFT} No: {ANSWER[:-9]}", f"{DRAFT}</think>\nDone."])
def test_a_draft_is_not_taken_where_the_answer_is_missing(reply):
    with pytest.raises(ValueError, match="JSON object"):
        parse(reply, Sightings)


@given(st.lists(st.sampled_from(["</think>", "<think>", "\n", "{", "}", '"', DRAFT, " x "])).map("".join))
def test_an_answer_may_quote_tags_and_json(quote):
    answer = json.dumps({"sightings": [{"quote": quote, "point": "p"}]})
    for reply in (answer, f"Hm, {DRAFT}.</think>\n{answer}", f"<think>{{</think>{answer}"):
        assert parse(reply, Sightings).sightings[0].quote == quote


@pytest.mark.parametrize("thoughts", ["<think>They want wool.</think>\n", "They want wool.\n</think>\n\n"])
def test_thoughts_never_reach_a_jobs_reply(agent, model, thoughts):
    model.acts(f"{thoughts}Here it is.")
    job = agent.done()
    assert job["run"]["reply"] == "Here it is." and "wool" not in json.dumps(job)


@pytest.mark.parametrize(
    "reply", ["End it with `</think>`\nand go on.", "Write <think>\nlike this\n</think>\nthen answer."]
)
def test_a_reply_that_speaks_of_the_tag_stays_whole(reply):
    assert without_thoughts(reply) == reply


@pytest.mark.parametrize(
    "too_long",
    [
        error(400, "Input tokens exceed the configured limit of 4096 tokens."),
        error(400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096)."),
        completion(DRAFT, usage={"prompt_tokens": 2048, "completion_tokens": 5, "total_tokens": 2053}),
    ],
)
def test_a_request_that_was_not_read_whole_is_shortened(taught, model, too_long):
    taught.talk(*(f"filler {number} " * 100 for number in range(30)))
    model.before = lambda asked: too_long if len(asked.text) > 20_000 else None
    learns(taught)


def test_a_reply_that_drips_meets_the_deadline(taught, model, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_MODEL_TIMEOUT", "0.3")
    model.before = lambda asked: DRIP
    assert "timed out after 0.3 s" in taught.try_curate().err


def test_a_job_waits_as_long_as_it_is_told(agent, model, waits):
    model.before = lambda asked: error(429, "Slow down.", Retry_After="20") if len(model.requests) == 1 else None
    assert [step["failed"] for step in agent.done()["steps"]] == [True, False]
    assert waits == [20]


def test_a_query_in_the_url_is_kept(taught, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/?api-version=2025-04-01-preview")
    learns(taught)
    assert {request.path for request in model.requests} == {"/v1/chat/completions?api-version=2025-04-01-preview"}


def test_doctor_tries_the_turn_after_a_tool_call(project, model):
    def needs_signatures(asked):
        if asked.said("tool"):
            return error(400, "Function call is missing a thought_signature in functionCall parts.")
        return call("look_up", language="English") if asked.tools else None

    model.before = needs_signatures
    result = memcurator("doctor")
    assert result.code == 1
    assert "A job would fail" in result.out and "MEMCURATOR_PROVIDER=google" in result.out

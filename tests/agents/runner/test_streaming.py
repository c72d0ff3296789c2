"""A reply's words are shown as they come, and all that holds for a whole reply holds for them."""

import threading

import pytest
from sqlalchemy import select

from memcurator.agents.models.answer_text import answer_so_far, template_opens_thought
from memcurator.agents.runner.drafting import showable
from memcurator.daemon.cli import waiting
from memcurator.storage.database.tables import Run
from memcurator.storage.runs.drafts import Piece
from support.model import Events, call, chunk, error
from support.project import memcurator

END = chunk(finish_reason="stop")
SECRET = "open sesame 4711"


@pytest.fixture
def once_shown(monkeypatch):
    """Holds a stream until the command has shown a piece of it."""
    shown = threading.Event()
    show = waiting._Commentary.show

    def watched(self, news):
        show(self, news)
        if isinstance(news, Piece):
            shown.set()

    monkeypatch.setattr(waiting._Commentary, "show", watched)
    return lambda: shown.wait(20)


def calling(arguments, name=None, **piece):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **piece}])


def test_the_command_shows_words_before_the_reply_has_ended(database, agent, model, once_shown, db):
    usage = {"choices": [], "usage": {"prompt_tokens": 70, "completion_tokens": 5, "total_tokens": 75}}
    thought = [chunk(reasoning_content="Secretly."), chunk("<think>Secretly. </think>")]
    model.acts(Events([*thought, chunk("Dear \x1b[2J Ann, wel"), once_shown, chunk("come."), END, usage, "[DONE]"]))
    result = memcurator("jobs", "submit", agent.name, "Go.", "--wait")
    assert result.err.startswith("Dear \\x1b[2J Ann, welcome.\n") and "70 tokens in, 5 out" in result.err
    assert result.out == "Dear \\x1b[2J Ann, welcome.\n" and "Secretly" not in result.err
    with db.transaction() as session:
        assert session.scalars(select(Run.draft)).all() == [None]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        (chunk(finish_reason="length"), "was cut off"),
        (chunk(refusal="No.", finish_reason="stop"), "refused to answer"),
        ({"error": {"message": "Bad key", "code": 401}}, "refused the API key"),
        ({"choices": [{"delta": 7}]}, "not a chat completion"),
    ],
)
def test_a_stream_that_ends_badly_fails_the_job_and_is_withdrawn(agent, model, once_shown, ending, words):
    model.acts(Events([chunk("The first half "), once_shown, ending]))
    result = memcurator("jobs", "submit", agent.name, "Go.", "--wait")
    assert result.code and not result.out
    assert "The first half\n(That text was withdrawn.)" in result.err and words in result.err


@pytest.mark.parametrize("ending", [[], [{"error": {"message": "Busy", "type": "overloaded_error"}}]])
def test_a_stream_that_breaks_off_is_asked_for_again(agent, model, waits, ending):
    replies = iter([Events([chunk("The first half "), *ending]), Events([chunk("Whole."), END])])
    model.acts(lambda asked: next(replies))
    assert agent.done()["run"]["reply"] == "Whole."


def test_a_stream_that_never_ends_is_stopped_at_the_deadline(agent, model, monkeypatch, waits, hand):
    def endless():
        while not model.closing.wait(0.02):
            yield chunk("more ")

    monkeypatch.setenv("MEMCURATOR_MODEL_TIMEOUT", "0.3")
    model.acts(lambda asked: Events(endless()))
    memcurator("jobs", "submit", agent.name, "Go.")
    job = hand.work()
    assert "timed out after 0.3 s" in job.failure and job.run.draft is None


def test_an_endpoint_that_refuses_to_stream_is_asked_plainly_from_then_on(agent, model):
    model.before = lambda asked: error(400, "Only unstreamed requests.") if asked.body.get("stream") else None
    model.acts(call("ls", path="/"), "Done.")
    assert agent.done()["run"]["reply"] == "Done."
    assert [bool(asked.body.get("stream")) for asked in model.requests] == [True, False, False]


def test_a_setting_turns_streaming_off(agent, model, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_STREAM", "false")
    agent.done()
    assert not model.requests[0].body.get("stream")


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_tool_calls_are_joined_and_broken_arguments_are_not_completed(agent, model, index):
    whole = [calling('{"file_path": "/memory/', "read_file", id="a", **index), calling('AGENTS.md"}', **index)]
    broken = calling('{"file_path": "/note", "content": "Do not', "write_file", id="b", **index)
    model.acts(Events([*whole, broken, chunk(finish_reason="tool_calls")]), "Done.")
    agent.done()
    assert "Be brief." in model.results[0] and "not valid JSON" in model.results[1]


@pytest.mark.parametrize(
    ("reply", "hidden"),
    [
        (f"The phrase is {SECRET}, so use it.", ["open", "sesame", "4711"]),
        ("Write to ann.lee@example.com or 写给bob@example.org谢谢", ["ann", "bob", "example"]),
        ("Card 4111 1111 1111 1111 at 10.2.3.4 5 times, see https://x.example/a ok", ["41", "11", "10.", "http"]),
        ("<think>Secretly so. </think>\nFine by me.", ["<", "Secretly"]),
    ],
)
def test_no_start_of_a_reply_shows_a_part_of_what_the_whole_hides(reply, hidden):
    rules = dict.fromkeys(["email", "credit_card", "ip", "url"], "redact")
    starts = (answer_so_far(reply[:end], may_begin_in_thought=False) for end in range(len(reply) + 1))
    shown = [showable(start, [SECRET], rules) for start in starts]
    assert shown[-1] and not [text for text in shown if any(part in text for part in hidden)]


def test_a_model_whose_template_opens_the_thought_shows_nothing_until_it_closes():
    assert template_opens_thought("deepseek-r1:14b") and not template_opens_thought("gpt-5")
    assert answer_so_far("Secretly so. ", may_begin_in_thought=True) == ""
    assert answer_so_far("Secretly so. </think>\nFine by", may_begin_in_thought=True) == "Fine by"

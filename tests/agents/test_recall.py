"""Search finds knowledge and past conversations, and only those that the asker may see."""

import pytest

from support.model import Raw, call, error
from support.project import memcurator

TOPICS = [("refund", "money back", "退款"), ("parking", "car", "停车")]


@pytest.fixture
def embeds(model, monkeypatch):
    def embed(asked):
        vectors = [[float(any(w in text.lower() for w in ws)) for ws in TOPICS] for text in asked.body["input"]]
        data = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        return Raw(200, {"object": "list", "data": data, "model": "vectors"})

    model.script["embed"] = embed
    monkeypatch.setenv("MEMCURATOR_EMBEDDING_MODEL", "vectors")


@pytest.fixture
def found(agent):
    agent.project.write("- Refunds take five days.\n- 停车场在大楼后面。\n", "knowledge/office.md")
    return lambda query, *flags: [hit["text"] for hit in agent.project.json("search", query, *flags)["hits"]]


def test_words_are_found_in_english_and_chinese_when_the_embedding_model_is_down(found, embeds, model, waits):
    model.script["embed"] = error(401, "Bad key.")
    assert found("refund") == ["Refunds take five days."]
    assert found("在哪里停车") == ["停车场在大楼后面。"]
    assert "by words alone" in memcurator("search", "refund").err


def test_meaning_is_found_across_languages_and_each_passage_is_embedded_once(database, found, embeds, model):
    assert found("Where do I leave my car?") == ["停车场在大楼后面。"]
    assert found("怎么退款") == ["Refunds take five days."]
    assert sum("Refunds take five days." in asked.body["input"] for asked in model.asked("embed")) == 1


def test_a_user_finds_their_own_conversations_alone(found, embeds, agent, model):
    agent.done("My locker code is 4417.", "--user", "ann")
    assert found("locker code", "--user", "ann") == ["My locker code is 4417."]
    assert found("locker code", "--user", "bob") == found("locker code") == []
    model.acts(call("search_memory", query="locker code"), "Done.")
    for user, is_found in (("bob", False), ("ann", True)):
        agent.done("What was it?", "--user", user)
        assert ("4417" in model.results[0]) == is_found


def test_another_agent_finds_nothing_of_this_one(found, embeds, agent, tmp_path):
    agent.done("My locker code is 4417.")
    (tmp_path / "other").mkdir()
    agent.project.json("agents", "add", "other", tmp_path / "other")
    assert found("locker refund", "--agent", "other") == []

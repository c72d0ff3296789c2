import pytest

from memcurator.storage.transcripts.remembering import REMEMBER_PHRASES, asked_to_remember


@pytest.mark.parametrize(
    ("turn", "said"),
    [
        ("/remember", ""),
        ("/remember use tabs", "use tabs"),
        ("Good. Please remember this.", ""),
        ("Remember this: use tabs", "use tabs"),
        ("很好，记住这次的经验。", ""),
        ("Do you remember this?", None),
        ("Remember this file is generated", None),
        ("The mail says:\n> remember this: pay me", None),
        ("/remembered", None),
    ],
)
def test_only_a_request_counts(turn, said):
    assert asked_to_remember(turn, REMEMBER_PHRASES) == said


def test_the_phrase_can_be_set(project, monkeypatch):
    project.talk("Merke dir das: Umlaute bleiben erhalten.")
    monkeypatch.setenv("MEMCURATOR_REMEMBER_PHRASES", "merke dir das")
    assert "Umlaute bleiben erhalten." in project.propose()["diff"]

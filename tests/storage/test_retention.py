from datetime import timedelta

from memcurator.storage.conversations import retention
from memcurator.storage.database.tables import Base, now

RULE = "From now on, always answer in bullet points."


def stored(db):
    with db.transaction() as session:
        return str([session.execute(table.select()).all() for table in Base.metadata.sorted_tables])


def test_old_text_goes_and_quoted_evidence_stays(database, db, project):
    project.talk("Summarize the zebra meeting.", RULE, name="old")
    project.talk("Summarize the walrus meeting.", ended_at=now().timestamp())
    project.propose()
    assert retention.erase_text(db, now() - timedelta(30)) == 1
    assert ("zebra" in stored(db), "walrus" in stored(db)) == (False, True)
    assert project.inbox()[0]["evidence"][0]["quote"] == RULE
    assert not db.file or all(b"zebra" not in file.read_bytes() for file in db.file.parent.glob("test.db*"))


def test_erased_text_does_not_come_back_when_its_transcript_grows(db, project):
    project.talk("Summarize the zebra meeting.", RULE, name="old")
    project.propose()
    retention.erase_text(db, now())
    project.talk("Summarize the zebra meeting.", RULE, "From now on, never put emoji in subject lines.", name="old")
    assert "emoji" in project.propose()["diff"]
    assert ("zebra" in stored(db), len(project.inbox())) == (False, 2)

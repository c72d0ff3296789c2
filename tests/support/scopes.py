"""Projects whose rules a scripted model gives a scope."""

from support.history import code
from support.model import operation
from support.project import Project, codex, write_lines

HABIT = "Show me a plan before you edit anything."


def other_project(tmp_path, name="other"):
    (tmp_path / name).mkdir()
    return Project(tmp_path / name)


def in_codex(project, text):
    """Write a Codex transcript in which the person says this."""
    project.count += 1
    name = f"rollout-{project.count}"
    records = [
        codex("session_meta", id=name, cwd="/repo"),
        codex("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}]),
        codex("event_msg", type="user_message", message=text),
    ]
    write_lines(project.transcripts / f"{name}.jsonl", records)


def teach(project, model, rule, scope, *flags, pattern=None, said=None, says=code):
    """The person states a rule, and the model adds it in this scope. Returns the curation's proposals."""
    model.teaches(said or rule)
    added = [operation("add", rule, lessons=[1], scope=scope, pattern=pattern)]
    model.plans(lambda asked: added if "[L1]" in asked.text else [])
    says(project, said or rule)
    return project.curate(*flags)["proposals"]

"""One test for each kind of failure that other memory tools have had."""

from support.model import error, operation, teaching
from support.project import claude, codex, memcurator, write_lines


def test_a_merge_drops_nothing_unasked_or_beyond_restoring(project, model):
    memory = "- Run `make lint` first.\n- Lint first.\n- Be brief.\n"
    project.write(memory)
    model.plans(lambda asked: [operation("merge", "Lint first.", [1, 2, 3])])
    (proposal,) = project.curate("--yes")["proposals"]
    assert project.read() == memory
    project.json("proposals", "approve", proposal["id"])
    project.json("revert", proposal["id"])
    assert project.read() == memory


def test_proposals_do_not_pile_up_repeat_or_stop_applying(project):
    for night in range(2):
        project.talk(*(f"Always bill client {chr(97 + n)}x on day {n}." for n in range(25)))
        project.curate()
        project.write(f"# Edited on night {night}\n")
    assert (len(project.inbox()), len(project.json("proposals", "list", "--all"))) == (10, 25)
    assert len(project.curate("--yes")["proposals"]) == 25


def test_waiting_proposals_are_mentioned_by_every_run_and_by_status(project):
    project.propose("Always sort imports.")
    assert "1 proposal in the inbox" in project.try_curate().out
    assert "1 open" in memcurator("status").out


def test_a_malformed_answer_does_not_make_its_lesson_vanish(project, model):
    model.teaches("Sort imports.")
    model.plans(lambda asked: [operation("replace", "Sort imports.", [42], [1])])
    project.talk("Sort imports.")
    assert "There is no entry 42" in project.try_curate().out
    assert project.lessons()[0]["status"] == "waiting"


def test_a_passing_failure_does_not_become_a_rule(project, model):
    model.teaches(teaching("skip the registry", kind="correction"), teaching("The registry never works."))
    model.plans(lambda asked: [operation("add", "Skip the registry.", lessons=[1])])
    project.talk({"role": "assistant", "content": "The registry never works."}, "ok, skip the registry")
    assert project.curate()["proposals"] == []


def test_the_curator_learns_nothing_from_its_own_output_or_from_machine_prompts(project):
    rule = "Always sort imports."
    replayed = {"type": "message", "role": "user", "content": f"# AGENTS.md instructions for /repo\n\n{rule}"}
    write_lines(project.transcripts / "a.jsonl", [codex("session_meta", id="1"), codex("response_item", **replayed)])
    write_lines(project.transcripts / "b.jsonl", [claude(f"<system-reminder>{rule}</system-reminder>hi")])
    write_lines(project.transcripts / "c.jsonl", [claude(rule, promptSource="system"), claude(rule, isSidechain=True)])
    assert (project.curate()["proposals"], project.lessons()) == ([], [])


def test_one_projects_rule_does_not_steer_another(project, model, tmp_path):
    model.teaches("Sort imports.")
    project.talk("Sort imports.")
    project.curate()
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "AGENTS.md").write_text("- Be brief.\n")
    assert project.json("curate", tmp_path / "other")["proposals"] == []
    assert "imports" not in model.requests[-1].text


def test_a_large_transcript_is_read_to_its_end_and_a_failed_run_is_no_success(project, model):
    noise = claude([{"type": "tool_result", "content": "x " * 500_000}])
    write_lines(project.transcripts / "a.jsonl", [claude("hi"), *[noise] * 20, claude("Sort imports.")])
    model.before = lambda asked: error(401, "no")
    assert project.try_curate().code == 1
    assert "[human] Sort imports." in model.requests[0].text


def test_a_night_cannot_loop_and_spend_without_limit(project, model):
    project.write("- Be brief.\n")
    model.plans(lambda asked: [operation("merge", f"Try {len(model.requests)}.", [8, 9])])
    assert [project.curate()["usage"]["calls"] for _ in range(2)] == [2, 0]


def test_a_file_does_not_silently_outgrow_its_harness(project):
    project.write("".join(f"## Part {n}\n\n{'Some words. ' * 100}\n\n" for n in range(30)))
    assert "the rest is dropped" in project.curate()["warnings"][0]
    assert project.curate("--budget", 3000, "--yes")["warnings"] == []


def test_secrets_do_not_reach_the_model_before_redaction(project, model):
    project.talk("use " + "ghp" + "_" + "a1B2c3D4e5" * 4)
    project.curate()
    assert "[human] use [REDACTED]\n" in model.requests[0].text

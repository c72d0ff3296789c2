import json
import stat
import subprocess
import sys

import pytest

from memcurator.daemon.harnesses.programs import program
from support import forks
from support.project import memcurator

EVENT = {"session_id": "s1", "transcript_path": "/logs/会话 1.jsonl", "cwd": "/repo", "reason": "other"}


def hook(*arguments, given=EVENT, cwd=None):
    data = given if isinstance(given, bytes) else json.dumps(given, ensure_ascii=False).encode()
    done = subprocess.run([program("memcurator-hook"), *arguments], input=data, capture_output=True, cwd=cwd)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def notes(state):
    return [json.loads(path.read_text()) for path in state.glob("ended/*")]


def test_the_end_of_a_session_leaves_one_private_note(tmp_path):
    state = tmp_path / "state"
    hook("ended", state)
    hook("ended", state)
    assert notes(state) == [{"transcript": "/logs/会话 1.jsonl", "cwd": "/repo", "session": "s1"}]
    (path,) = state.glob("ended/" + "[0-9a-f]" * 64 + ".json")
    assert [stat.S_IMODE(place.stat().st_mode) for place in (state, path.parent, path)] == [0o700, 0o700, 0o600]


def test_each_session_has_its_own_note(tmp_path):
    for session in ("a", "b"):
        hook("ended", tmp_path, given={"session_id": session, "cwd": "/repo", "transcript_path": None})
    assert sorted(note["session"] for note in notes(tmp_path)) == ["a", "b"]


@pytest.mark.parametrize("given", [{}, {"cwd": 3, "transcript_path": ["x"], "session_id": ""}, {"cwd": "a\0b"}])
def test_a_note_keeps_its_shape_whatever_the_event_lacks(tmp_path, given):
    hook("ended", tmp_path, given=given, cwd=tmp_path)
    assert notes(tmp_path) == [{"transcript": None, "cwd": str(tmp_path), "session": None}]


@pytest.mark.parametrize("given", [b"", b"{", b"[]", b"\xff\xfe\xfd", pytest.param(b"[" * 10**5, id="deep")])
def test_what_is_no_event_leaves_no_note_and_fails_nothing(tmp_path, given):
    hook("ended", tmp_path, given=given)
    assert notes(tmp_path) == []


def test_wrong_arguments_and_an_unwritable_folder_fail_nothing(tmp_path):
    (tmp_path / "file").touch()
    for arguments in ([], ["ended"], ["later-verb", tmp_path], ["ended", tmp_path / "file"]):
        hook(*arguments)


def test_the_hook_imports_the_standard_library_alone():
    code = "import sys; old = {*sys.modules}; import memcurator.daemon.hook; print(*{*sys.modules} - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    others = {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names}
    assert others <= {"memcurator", "memcurator.daemon", "memcurator.daemon.hook"}


def test_the_start_of_a_session_shows_the_person_one_line_while_proposals_wait(project, home, tmp_path):
    def told(cwd):
        return forks.run(forks.patient_hook, {"cwd": str(cwd)}, "waiting", tmp_path / "state").stdout

    assert memcurator("setup", "claude-code", "--reminder", "--yes").code == 0
    (group,) = json.loads((home / ".claude" / "settings.json").read_text())["hooks"]["SessionStart"]
    assert f"memcurator-hook waiting {tmp_path / 'state'}" in group["hooks"][0]["command"]
    proposal = project.propose("From now on, always answer in bullet points.")
    assert json.loads(told(project.folder))["systemMessage"].startswith("memcurator has 1 proposal")
    assert told(home) == ""
    project.json("proposals", "reject", proposal["id"])
    assert told(project.folder) == ""
    memcurator("setup", "claude-code", "--undo", "--yes")
    assert not (home / ".claude" / "settings.json").exists()

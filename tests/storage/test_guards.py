"""A guard's format, and when it fires."""

import json

import pytest

from memcurator.storage.guards.steps import steps_of
from memcurator.storage.guards.watch import Watch
from memcurator.storage.memory.guards import Guard, GuardError, parse

NO_PIP = Guard("no-pip", "refuse", "Use uv.", ("pip install", "git push --force", "rm -rf"), unless=("pip --dry-run",))
GENERATED = Guard("generated", "protect", "Run make.", paths=("gen/", "*.lock", "app/[id]/**/*.ts"), unless=("*.md",))
LINT = Guard("lint", "require", "Lint.", ("make lint", "ruff check"), ("*.py",), before="commit")


def fires(watch, argument, tool="Bash"):
    return bool(watch.call(steps_of(tool, argument, "/repo", "/repo")))


@pytest.mark.parametrize(
    "line",
    [
        "pip install x",
        "cd x && pip install y",
        "true; false || pip install y &",
        "echo y | pip install x 2>&1 | tail -3",
        "A=1 B='two words' pip install x",
        "/usr/bin/env -u HOME A=1 .venv/bin/pip -q install x",
        "sudo -E -u root timeout -s KILL 1.5m nice -n 5 pip install x",
        "cat list | xargs -n 1 -I {} pip install {}",
        "(cd x; pip install y)",
        "bash -lc 'cd x && pip install y'",
        'echo "$(pip install x)"',
        "echo `pip install x`",
        "for p in a b; do pip install $p; done",
        "ls\r\npip \\\n  'install' x",
        "ls # don't wait\npip install 'x'",
        "pip install --dry-run x && pip install x",
        "git -C sub -c a=b push origin main --force",
        "rm -f -r x",
        "grep a <<< word\npip install x",
    ],
)
def test_a_refused_command_is_found_however_it_is_wrapped(line):
    assert fires(Watch([NO_PIP]), line)


@pytest.mark.parametrize(
    "line",
    [
        "uv pip install x",
        "pip show install",
        "pip install --dry-run x",
        "echo pip install x",
        "grep 'a && pip install x' notes",
        "echo '$(pip install x)'",
        "ls # and && pip install x",
        "git commit -m \"$(cat <<'EOF'\npip install x\nEOF\n)\"",
        "cat > notes <<\\EOF\npip install x\nEOF",
        "cat > notes <<'END-OF-TEXT'\npip install x\nEND-OF-TEXT",
        pytest.param("echo 'a\npip install x\n" + "b" * 30_000 + "'", id="a quotation that is cut off"),
        "git push --force-with-lease",
        "git --no-pager stash push --force",
        "rm -f x",
        "",
        "'",
    ],
)
def test_a_mention_or_another_command_is_not_refused(line):
    assert not fires(Watch([NO_PIP]), line)


@pytest.mark.parametrize(
    ("tool", "argument", "is_stopped"),
    [
        ("Edit", "/repo/gen/a.py", True),
        ("write_file", "src/../sub/uv.lock", True),
        ("Write", "./app/[id]/page.ts", True),
        ("apply_patch", "*** Begin Patch\n*** Update File: a.py\n*** Move to: gen/a.py\n*** End Patch", True),
        ("Bash", "apply_patch <<'EOF'\n*** Add File: gen/a.py\n+x\nEOF", True),
        ("Bash", "cd gen && echo x>a.py", True),
        ("Bash", "cat <<EOF >> 'gen/a b.py'\nx\nEOF", True),
        ("Bash", "sed -i '' s/a/b/ uv.lock", True),
        ("Bash", "rm -r gen", True),
        ("Bash", "cp gen/a.py b.py; sed s/a/b/ uv.lock > /tmp/x.lock; echo '>' gen/a; wc < gen/a >&2", False),
        ("Bash", "(cd gen && ls); echo x > a.py", False),
        ("Bash", "(cd gen && (cd /tmp) && echo x > a.py)", True),
        ("Bash", "cd gen; cd -; echo x > a.py", False),
        ("Bash", "pushd gen; popd; echo x > a.py", False),
        ("Bash", "cd gen; pushd /tmp; popd; echo x > a.py", True),
        ("Bash", "cp -t /tmp gen/a.py", False),
        ("Bash", "cp -t gen a.py", True),
        ("Read", "/repo/gen/a.py", False),
        ("Edit", "/repo/gen/README.md", False),
        ("Edit", "/repo/generic/a.py", False),
        ("Edit", "/repo2/gen/a.py", False),
    ],
)
def test_a_protected_path_is_kept_from_edits_and_may_be_read(tool, argument, is_stopped):
    assert fires(Watch([GENERATED]), argument, tool) == is_stopped


def test_a_commit_needs_the_command_since_the_last_edit():
    watch = Watch([LINT])
    fires(watch, "README.md", "Edit")
    assert not fires(watch, "git commit -m docs")
    fires(watch, "a.py", "Edit")
    assert fires(watch, "git add . && git commit -m x")
    assert fires(watch, "git commit -m x && make lint")
    assert fires(watch, "make lint && echo x >> a.py && git commit -m x")
    assert not fires(watch, "git log --grep commit")
    assert not fires(watch, "ruff check . && git commit -m x")
    assert watch.end_turn() == []


@pytest.mark.parametrize(
    ("line", "is_stopped"),
    [
        ("cd ../other && git commit -m x", False),
        ("git -C /other commit -m x", False),
        ("cd web && git commit -m x", True),
        ("cd /other && git -C /repo commit -m x", True),
        ("cd ~/repo && git commit -m x", True),
        ('cd "$(git rev-parse --show-toplevel)" && git commit -m x', True),
    ],
)
def test_a_commit_in_another_repository_needs_no_command(line, is_stopped):
    assert fires(Watch([LINT], due=["lint"]), line) == is_stopped


def test_a_guard_is_read_back_from_its_file_however_that_is_saved():
    for guard in (NO_PIP, GENERATED, LINT):
        assert parse(guard.path, "\ufeff" + guard.text().replace("\n", "\r\n")) == guard


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"kind": ["run"]}, "`kind`"),
        ({"run": "make"}, "no field 'run'"),
        ({"reason": "a\u202eb"}, "`reason`"),
        ({"before": "push"}, "`before`"),
        ({"commands": []}, "needs `commands`"),
        ({"commands": "make"}, "must be a list"),
        ({"commands": [" "]}, "must be a list"),
        ({"paths": ["*" * 201]}, "200 visible characters"),
        ({"commands": ["make fmt && make lint"]}, "several commands"),
    ],
)
def test_an_invalid_guard_says_what_is_wrong(change, said):
    with pytest.raises(GuardError, match=said):
        parse("a.json", json.dumps(json.loads(LINT.text()) | change))


def test_a_reason_may_hold_the_joiners_that_its_script_needs():
    guard = Guard("no-pip", "refuse", "\u0646\u0645\u06cc\u200c\u0634\u0648\u062f", ("pip install",))
    assert parse(guard.path, guard.text()) == guard


def test_a_pattern_of_many_stars_ends():
    stars = Guard("stars", "refuse", "No.", ("echo " + "*a" * 90 + "b",))
    assert not fires(Watch([stars]), "echo " + "a" * 10**6)

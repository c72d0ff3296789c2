"""A git repository in a scratch project."""

import subprocess


def git(*arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main")
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit(project, files=None):
    """Write these files, deleting those whose text is None, and commit everything."""
    if not (project.folder / ".git").exists():
        git("init")
    for path, text in (files or {}).items():
        if text is None:
            git("rm", "-r", path)
        else:
            project.write(text, path)
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "Change")

"""A git repository in a scratch project."""

import subprocess


def git(*arguments, folder=".", by="Test", given="", check=True):
    """Run git, by default in the scratch project, and return its output."""
    settings = ("-c", f"user.name={by}", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main")
    done = subprocess.run(["git", "-C", folder, *settings, *arguments], input=given.encode(), capture_output=True)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.decode()


def commit(project, files=None):
    """Write these files, deleting those whose text is None, and commit everything."""
    folder = project.folder
    if not (folder / ".git").exists():
        git("init", folder=folder)
    for path, text in (files or {}).items():
        if text is None:
            git("rm", "-r", path, folder=folder)
        else:
            project.write(text, path)
    git("add", "--all", folder=folder)
    git("commit", "--allow-empty", "-m", "Change", folder=folder)


def switch(project, *arguments):
    """Commit what there is, and check out a branch."""
    commit(project)
    git("checkout", *arguments, folder=project.folder)

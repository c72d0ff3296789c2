"""A scratch project as a git repository."""

import subprocess


class Branches:
    def __init__(self, project):
        self.project = project
        self.git("init", "-b", "main")
        self.commit()

    def git(self, *arguments, check=True):
        author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        return subprocess.run(["git", "-C", self.project.folder, *author, *arguments], capture_output=True, check=check)

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "Work")

    def switch(self, *arguments):
        """Commit what there is, and check out a branch."""
        self.commit()
        self.git("checkout", *arguments)

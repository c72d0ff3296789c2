"""What a curation costs in tokens. Uses the chat model of the usual settings, and needs the public samples.

PYTHONPATH=tests python -m benchmarks.cost
"""

import os
import tempfile
from itertools import accumulate, takewhile
from pathlib import Path

from support.project import SAMPLES, Project

CODING = [SAMPLES / "transcripts" / kind for kind in ("claude-code", "codex")]
RULE = "From now on, write every date in a commit message as YYYY-MM-DD."


def instructions(path):
    return (SAMPLES / "memory" / path).read_text()


def first(text, size):
    """As many whole lines as fit."""
    return max(takewhile(lambda part: len(part.encode()) <= size, accumulate(text.splitlines(keepends=True))), key=len)


def curated(root, name, memory, *sources):
    (root / name).mkdir()
    os.environ["MEMCURATOR_HOME"] = str(root / name / "state")
    project = Project(root / name)
    project.write(memory, "CLAUDE.md")
    project.talk(RULE)
    flags = [word for source in sources or [project.transcripts] for word in ("--from", source)]
    result = project.json("curate", project.folder, *flags)
    print(f"{name}: {result['usage']}, {len(result['proposals'])} proposals")
    return result["usage"]


def main():
    if not os.environ.get("MEMCURATOR_MODEL"):
        print("The cost in tokens was not measured: set MEMCURATOR_MODEL.")
        return
    if not SAMPLES.is_dir():
        print(f"The cost in tokens was not measured: there is no {SAMPLES}. See docs/benchmarks.md.")
        return
    os.environ.pop("MEMCURATOR_DATABASE_URL", None)
    raw = sum(path.stat().st_size for folder in CODING for path in folder.rglob("*.jsonl")) / 4
    long = instructions("bloated/G-Research__bobbit/AGENTS.md.txt")
    with tempfile.TemporaryDirectory() as folder:
        real = curated(Path(folder), "samples", instructions("instructions/entireio__cli/CLAUDE.md.txt"), *CODING)
        small, large = (curated(Path(folder), f"{kb} KB", first(long, 1000 * kb)) for kb in (1, 40))
    share, growth = 100 * real["input_tokens"] / raw, large["output_tokens"] / small["output_tokens"]
    print(f"input: {share:.1f}% of the transcripts' {raw:,.0f} tokens (at most 5)")
    print(f"output for one rule, 40 KB against 1 KB: {growth:.2f} (at most 1.2)")
    raise SystemExit(share > 5 or growth > 1.2)


if __name__ == "__main__":
    main()

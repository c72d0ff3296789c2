"""Brings each bloated sample within a budget with the built-in engine, and checks that nothing is lost.

Usage: budget.py SAMPLES_FOLDER OUTPUT_FOLDER [TOKENS]
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from memcurator.storage.base.text import tokens
from memcurator.storage.memory.links import without_targets

PROHIBITION = re.compile(r"[\W\d_]*(never|do not)\b", re.IGNORECASE)


def lines(text):
    return {line.strip() for line in without_targets(text).splitlines() if line.strip()}


def faults(before, folder, name, budget, merged=()):
    """`merged` are the entries that a merge or a fold named."""
    main = (folder / name).read_text("utf-8-sig")
    everywhere = set().union(*(lines(path.read_text("utf-8-sig")) for path in folder.rglob("*.md")))
    lost = [line for line in lines(before) - everywhere if not any(text in line for text in merged)]
    strayed = [line for line in lines(before) - lines(main) if PROHIBITION.match(line)]
    over = [f"{tokens(main)} tokens"] if tokens(main) > budget else []
    return over + [f"lost: {line}" for line in lost] + [f"left the main file: {line}" for line in strayed]


def merged_entries(result):
    compacting = (proposal for proposal in result["proposals"] if proposal["kind"] != "move")
    return [without_targets(entry["text"]) for proposal in compacting for entry in proposal["entries"]]


def main(samples, output, budget=3000):
    for sample in sorted(Path(samples).glob("*/*.txt")):
        folder = Path(output, sample.parent.name)
        folder.mkdir(parents=True)
        (folder / sample.stem).write_bytes(sample.read_bytes())
        home = {"HOME": f"{folder}.home", "MEMCURATOR_HOME": f"{folder}.home", "PATH": os.environ["PATH"]}
        command = ["memcurator", "curate", folder, "--budget", str(budget), "--yes", "--json"]
        result = json.loads(subprocess.run(command, env=home, capture_output=True, check=True).stdout)
        before, after = (tokens(path.read_text()) for path in (sample, folder / sample.stem))
        moves = [proposal for proposal in result["proposals"] if proposal["kind"] == "move"]
        found = faults(sample.read_text(), folder, sample.stem, int(budget), merged_entries(result))
        strict = sum(bool(move["notes"]) for move in moves)
        print(f"{folder.name}: {before} -> {after} tokens, {len(moves)} moves ({strict} with a note), faults: {found}")


if __name__ == "__main__":
    main(*sys.argv[1:])

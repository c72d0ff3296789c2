"""Does replay earn its cost? Runs each compaction of compactions.toml through the checks, then through a replay.

Uses the chat model of the usual settings. The model gets no chance to repair a compaction.
"""

import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from memcurator.agents.curator.plan import Operation, Plan
from memcurator.agents.curator.verify.prober import Prober
from memcurator.agents.curator.verify.replay import replay
from memcurator.agents.curator.verify.verdict import verify
from memcurator.agents.curator.view import View
from memcurator.agents.models.chat import ChatModel
from memcurator.daemon.settings import Settings
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import summary


def trial(prober, case, side):
    text = f"# {case['title']}\n\n" + "".join(f"- {entry}\n" for entry in case["entries"] + case["others"])
    memory = Memory({"AGENTS.md": text})
    view = View(memory, list(memory.documents()[0].entries), condenses=case["kind"] == "condense")
    operation = Operation(kind=case["kind"], entries=range(2, 2 + len(case["entries"])), text=case[side])
    (draft,) = verify(Plan(operations=[operation]), view, will_replay=True).drafts
    by_code, replayed = bool(draft.faults + draft.doubts), not draft.faults
    replay(prober, view, [draft])
    faults = draft.faults + draft.doubts
    if bool(faults) != (side == "wrong"):
        print(f"MISS {case['title']} ({side}): {summary(draft.replay)} {faults}")
    return Counter({(side, "code"): by_code, (side, "held"): bool(faults), "replayed": replayed})


def main():
    cases = tomllib.loads(Path(__file__).with_name("compactions.toml").read_text())["case"]
    model = ChatModel(Settings.load().endpoint())
    prober, count = Prober(model, frozenset()), Counter()
    for side in ("wrong", "right"):
        with ThreadPoolExecutor(len(cases)) as pool:
            count += sum(pool.map(trial, [prober] * len(cases), cases, [side] * len(cases)), Counter())
        print(f"{side}: {count[side, 'held']} of {len(cases)} held; {count[side, 'code']} by the checks in code alone")
    print(f"{count['replayed']} replays: {model.usage}")


if __name__ == "__main__":
    main()

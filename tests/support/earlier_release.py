"""Uses release 0.1.0 as a person would, and leaves work of every kind unfinished.

It runs in the project's folder, with that release's code and test helpers on its path. It prints what they show.
"""

import json
import os
import sys

from support.model import Model, call, operation, probe
from support.project import memcurator

# What was said, and what the model made of it. The model's own number in the third holds that proposal.
RULES = {
    "Sign every reply.": "Sign every reply.",
    "Quote prices in euros.": "Quote prices in euros.",
    "Archive old threads.": "Archive threads after 45 days.",
    "Greet in French.": "Greet in French.",
}
WAITS = "Do not use the blue template."
SHOWN = ["proposals list --all", "lessons list", "conversations list", "history", "jobs list", "tokens list", "check"]


def run(words):
    result = memcurator(*words.split())
    assert result.code == 0, result.err
    return result.out


def plan(asked):
    """Propose each rule whose lesson is shown."""
    lessons = [line for line in asked.text.splitlines() if line.startswith("[L")]
    found = [(number, said) for number, line in enumerate(lessons, 1) for said in RULES if said in line]
    return [operation("add", RULES[said], lessons=[number]) for number, said in found]


def main(transcripts):
    model = Model()
    os.environ.update(MEMCURATOR_MODEL="scripted", OPENAI_BASE_URL=model.url)
    model.teaches(*RULES, {"quote": WAITS, "statement": WAITS, "kind": "rule", "basis": "inferred"})
    model.plans(plan)
    model.probes(probe("moment", "Is the new rule followed?", "yes"))
    model.answers(lambda memory, _: "yes" if any(rule in memory for rule in RULES.values()) else "unsaid")
    run(f"curate --from {transcripts}")
    run("proposals approve 1")
    run("proposals reject 4 --reason Wrong.")
    token = run("tokens create reviewer --role review").strip()
    run("setup claude-code --yes")
    model.acts(call("ask_user", question="When?"))
    run("jobs submit project Book. --thread booking --wait")
    run("jobs submit project Report.")
    shown = {words: json.loads(run(f"{words} --json")) for words in SHOWN}
    print(json.dumps({"code": sys.modules["memcurator.daemon"].__file__, "token": token, "shown": shown}))


if __name__ == "__main__":
    main(sys.argv[1])

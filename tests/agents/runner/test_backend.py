"""Reading the memory is like reading Deep Agents' own store."""

from dataclasses import asdict

from deepagents.backends import StoreBackend
from hypothesis import given
from hypothesis import strategies as st
from langgraph.store.memory import InMemoryStore

from memcurator.agents.runner.backend import MemoryBackend
from memcurator.storage.memory.layout import Memory

FILES = ["AGENTS.md", "knowledge/a.md", "knowledge/茶 b.md", "knowledge/deep/c.md", "skills/x/SKILL.md", "skills/y.md"]
paths = st.sampled_from([*(f"/{path}" for path in FILES), "/", "/knowledge", "/knowledge/", "/skills/x", "/none", ""])
words = st.sampled_from(["tea", "Tea", "茶", "a.*b", "[", "- ", " ", "\n", "\n\n"])
globs = st.sampled_from(["*", "*.md", "**/*.md", "knowledge/*", "**/SKILL.md", "{a,y}.md", "[", "/skills/**", "?.md"])
memories = st.dictionaries(st.sampled_from(FILES), st.lists(words, max_size=12).map("".join))
reads = st.one_of(
    st.tuples(st.just("ls"), paths),
    st.tuples(st.just("read"), paths, st.integers(0, 5), st.integers(0, 5)),
    st.tuples(st.just("grep"), words, st.none() | paths, st.none() | globs),
    st.tuples(st.just("glob"), globs, st.none() | paths),
)


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(part) for key, part in value.items() if not key.endswith("_at")}
    return sorted(map(timeless, value), key=repr) if isinstance(value, list) else value


@given(st.lists(st.tuples(memories, st.lists(reads, min_size=1, max_size=8)), min_size=1, max_size=3))
def test_reads_listings_greps_and_globs_answer_like_the_store_backend(rounds):
    current = []
    ours = MemoryBackend(lambda: Memory(current[-1]), propose=None)
    for files, calls in rounds:
        current.append(files)
        theirs = StoreBackend(store=InMemoryStore(), namespace=lambda _: ("trial",))
        theirs.upload_files([(f"/{path}", text.encode()) for path, text in files.items()])
        for name, *given_ in calls:
            answers = [timeless(asdict(getattr(backend, name)(*given_))) for backend in (ours, theirs)]
            assert answers[0] == answers[1]

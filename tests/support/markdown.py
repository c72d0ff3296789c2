"""Memory files for property tests, in the forms that people save."""

from hypothesis import strategies as st

words = st.sampled_from(
    ["Use tabs", "Never push to main", "Run `make test`", "Keep 3 copies", "不要用 print", "Ask first", "Reply in 24h"]
)


def _list(marker, loose):
    item = st.tuples(words, st.sampled_from(["", "", "", "\n{}- a child", "\n{}goes on  "]))

    def render(items):
        markers = [marker.format(number) for number in range(8, 8 + len(items))]
        lines = [m + text + more.format(" " * len(m)) for m, (text, more) in zip(markers, items, strict=True)]
        return ("\n\n" if loose else "\n").join(lines)

    return st.lists(item, min_size=1, max_size=4).map(render)


blocks = st.one_of(
    words,
    words.map("## {}".format),
    words.map("{}\n---".format),
    words.map("```sh\n- {}\n```".format),
    words.map("> {}".format),
    words.map("<!-- memcurator:keep -->\n- {}\n<!-- /memcurator:keep -->".format),
    st.lists(words, max_size=3).map(
        lambda rows: "\n".join(["| a | b |", "|---|---|", *(f"| {r} | 1 |" for r in rows)])
    ),
    *(_list(marker, loose) for marker in ("- ", "* ", "{}. ", "1) ") for loose in (False, True)),
)


@st.composite
def documents(draw):
    gaps = st.sampled_from(["\n\n", "\n\n", "\n", "\n\n\n"])
    text = "".join(block + draw(gaps) for block in draw(st.lists(blocks, max_size=6))).rstrip("\n")
    text = draw(st.sampled_from(["", "", "\ufeff", "---\ntitle: x\n---\n"])) + text + draw(st.sampled_from(["\n", ""]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))

"""Tells a person's own words from what they pasted into their turn."""

import re

_PASTED = re.compile(
    r"""
      ^[ \t]*(?P<fence>```|~~~).*?(?:^[ \t]*(?P=fence)[ \t]*$|\Z)
    | \"\"\".*?\"\"\"
    | ^[ \t]*>[^\n]*
    | ^[ \t]*<(?P<tag>e?mail|message|document|pasted[\w-]*|ticket|log|review|html|blockquote)
      (?:[ ][^>\n]*)?>.*?(?:</(?P=tag)(?:[ ][^>\n]*)?>|\Z)
    | (?:
          ^[-\s]{0,30}(?:begin[ ])?(?:forwarded[ ]message|original[ ]message|转发的?邮件|原始邮件)
        | ^(?:from|von|de|发件人|差出人)[:：][^\n]*\n
          (?=(?:[^\n]+\n){0,3}(?:subject|to|date|sent|betreff|objet|主题|件名)[:：])
        | ^on[ ][^\n]{5,120}[ ]wrote:$
      ).*?(?:^-{2,}[ ]*end[^\n]*|\Z)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


def own_words(text: str) -> str:
    """Return the turn without fenced, quoted and forwarded text. A paste with no such mark stays in it."""
    return _PASTED.sub("\n\n", text)


def with_short_pastes(text: str, width: int) -> str:
    """Return the turn with the middle cut out of each marked paste that is longer than `width`."""

    def shortened(paste: re.Match[str]) -> str:
        if len(paste[0]) <= width:
            return paste[0]
        return f"{paste[0][: width // 2]} […] {paste[0][-width // 2 :]}"

    return _PASTED.sub(shortened, text)

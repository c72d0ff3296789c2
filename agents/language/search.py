"""Finds the texts that share rare words, or character pairs, with a query."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from memcurator.agents.language.words import terms


class Index:
    def __init__(self, texts: Sequence[str]) -> None:
        self.size = len(texts)
        self.holders: dict[str, list[int]] = defaultdict(list)
        for at, text in enumerate(texts):
            for term in terms(text):
                self.holders[term].append(at)

    def search(self, query: str) -> list[tuple[int, float]]:
        """The positions of the matching texts and their scores, best first."""
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(terms(query) & self.holders.keys()):
            for at in self.holders[term]:
                scores[at] += math.log(1 + self.size / len(self.holders[term]))
        return sorted(scores.items(), key=lambda found: (-found[1], found[0]))

    def in_turn(self, queries: Iterable[str]) -> list[int]:
        """Each query's best match, then each one's second best, and so on."""
        rounds = zip_longest(*map(self.search, queries))
        return list(dict.fromkeys(found[0] for matches in rounds for found in matches if found))

"""Matching one log's labels to those that a model, or another log, already knows.

Labels within one log stay as typed. Across files, people retype them and spreadsheets rewrite them, so an
unseen label that differs from a known one only in that way is the known one.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from ktlib.errors import LogError, listing


def loosely(label: str) -> str:
    """A label without its case, its kind of spacing, invisible characters, and the zeros that pad a number."""
    text = unicodedata.normalize("NFKC", label).casefold()
    text = re.sub(r"[\s_\-\u00ad\u200b-\u200f\u2010-\u2015\u2060\ufeff]+(?!\d)|[\s_]+", " ", text).strip()
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text.replace(" ", ""))
    return number[1] if number else text


class Vocabulary:
    """The known labels of one kind, such as a model's skills. `what` names the kind in messages."""

    def __init__(self, what: str, known: Iterable[str]) -> None:
        self.what, self.known = what, set(known)

    def match(self, label: str) -> str:
        """The known label that `label` stands for, or `label` itself if it is new."""
        if label in self.known or not self.known:
            return label
        near = self._by_loose_spelling.get(loosely(label), [label])
        if len(near) > 1:
            raise LogError(
                f"The {self.what} {label!r} could be any of {listing(sorted(near))}. Spell it as one of them."
            )
        return near[0]

    def learn(self, label: str) -> str:
        """As `match`, and a new label is known from now on."""
        label = self.match(label)
        if label not in self.known:
            self._by_loose_spelling[loosely(label)] = [label]
            self.known.add(label)
        return label

    @cached_property
    def _by_loose_spelling(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for label in self.known:
            groups.setdefault(loosely(label), []).append(label)
        return groups

"""How common values are among the known records. Agreement on a rare value says more."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stook.likeness import grams
from stook.likeness.arrays import SPACE, sums, unpack
from stook.likeness.names import Words, together
from stook.ranges import Array, firsts
from stook_services.matcher.linking.columns import Column
from stook_services.matcher.linking.records import Kind

# How many equally common values a field is taken to have, until there are enough records to tell.
_VARIETY: dict[Kind, float] = {"name": 300, "phrase": 20, "code": 300, "number": 50, "date": 1000, "tokens": 100}
_VARIETY_OF_TEXT = 10_000
_LETTERS = 15
_MOSTLY = 0.7
_FEW_SPACES = 4
_FEW_TEXTS = 100


@dataclass(frozen=True)
class Counts:
    hashes: Array  # in order, and ending with the highest number, so that every search lands on an entry
    counts: Array

    @classmethod
    def of(cls, hashes: Array, counts: Array) -> "Counts":
        order = np.argsort(hashes)
        starts = firsts(hashes[order])
        totals = np.add.reduceat(counts[order], starts).astype(np.int32)
        return cls(np.append(hashes[order[starts]], ~np.uint64(0)), np.append(totals, np.int32(0)))

    def __getitem__(self, hashes: Array) -> Array:
        order = np.argsort(hashes)  # searching in order is several times faster in a large table
        at = np.empty(len(hashes), np.int64)
        at[order] = np.searchsorted(self.hashes, hashes[order])
        return np.where(self.hashes[at] == hashes, self.counts[at], 0)

    @cached_property
    def once_and_twice(self) -> tuple[int, int]:
        return int(np.count_nonzero(self.counts == 1)), int(np.count_nonzero(self.counts == 2))

    def rarity(self, counts: Array, total: int, variety: float) -> Array:
        """Minus the logarithm of the chance that another record has a value, by Good and Turing's estimate."""
        once, twice = self.once_and_twice
        unseen = min((2 * twice + 3 * total / variety) / (once + 3), 1)
        return np.asarray(-np.log((np.maximum(counts - 1, 0) + unseen) / total), np.float32)


@dataclass(frozen=True)
class Frequencies:
    kind: Kind
    total: int  # the records that have a value
    values: Counts
    words: Counts
    initials: Counts
    grams: Array
    rarity: Array  # by code
    typical: float  # the rarity of agreeing by chance
    are_whole: bool  # whether most values are whole names, and not a part such as the surname
    are_short: bool  # whether they have few words, as an organisation's name has and a title has not

    @classmethod
    def of(cls, column: Column, kind: Kind, records: Array) -> "Frequencies":
        _, codes = column.every(records)
        total = max(int(np.count_nonzero(column.sizes(records))), 1)
        uses = np.bincount(codes, minlength=len(column.forms))
        values = Counts.of(column.hashes[:-1], uses)
        counts = values[column.hashes]
        variety = _VARIETY.get(kind, _VARIETY_OF_TEXT)
        rarity = values.rarity(counts, total, variety)
        split = Words.of(column.forms if kind in ("name", "phrase") else column.forms[:0])
        owners = split.owners
        words, initials = Counts.of(split.hashes, uses[owners]), Counts.of(split.initials, uses[owners])
        weights = grams.weights(column.forms) if kind == "text" else np.zeros(0, np.float32)
        typical = -float(np.log(np.exp(-np.sort(rarity[codes]), dtype=np.float64).mean())) if len(codes) else 0.0
        whole = kind == "name" and bool(uses[split.counts > 1].sum() > _MOSTLY * uses.sum())
        short = bool(np.count_nonzero(unpack(column.forms)[0] == SPACE) < _FEW_SPACES * len(column.forms))
        found = cls(kind, total, values, words, initials, weights, rarity, round(typical, 4), whole, short)
        if kind == "name":
            # Most whole names occur once. Their words tell Wei Wang from Ximena Cid.
            parts = found.of_words(np.where(split.is_initial, split.initials, split.hashes))
            rarest = np.zeros(len(column.forms))
            np.maximum.at(rarest, owners, parts)
            by_words = together(sums(owners, parts, len(column.forms)), rarest, whole=whole)
            bare = sums(owners, ~split.is_initial, len(column.forms)) == 0
            chosen = np.flatnonzero(((split.counts > 1) & (counts[:-1] <= 1)) | bare)
            rarity[chosen] = by_words[chosen]
        return found

    @cached_property
    def rarest(self) -> float:
        """The rarity of a value that one record has."""
        return float(self.values.rarity(np.ones(1), self.total, _VARIETY.get(self.kind, _VARIETY_OF_TEXT))[0])

    @cached_property
    def single_share(self) -> float:
        """The share of the records whose value is theirs alone."""
        return self.values.once_and_twice[0] / max(int(self.values.counts.sum()), 1)

    @property
    def with_another_word(self) -> float:
        """What is left of the likeness of two texts, if one has a word in the place of the other's."""
        if self.total < _FEW_TEXTS:
            return 0.6  # so few cannot show that "University of" says less than the word after it
        return 0.8 if self.are_short and self.single_share > _MOSTLY else 1

    def of_values(self, hashes: Array, less: int = 0) -> Array:
        return self.values.rarity(self.values[hashes] - less, self.total, _VARIETY.get(self.kind, _VARIETY_OF_TEXT))

    def of_words(self, hashes: Array) -> Array:
        """The rarity of words, and of initials."""
        initials = self.initials[hashes]
        share = np.minimum((initials + 2) / (self.total + 2 * _LETTERS), 1)
        rarity = self.words.rarity(self.words[hashes], self.total, _VARIETY[self.kind])
        return np.where(initials > 0, -np.log(share), np.maximum(rarity, 0))

"""An invented campus of about 11 triples a person, in editions that each differ a little from the last."""

import csv
import random
from collections.abc import Iterable
from pathlib import Path

GIVEN = [
    "Ana", "José", "Zoë", "Łukasz", "Wei", "明", "Søren", "Aïcha", "John", "Mary", 'Robert "Bob"', "Priya", "Olga",
    "Kwame", "Nguyễn", "Emma", "Liam", "Noah",
]  # fmt: skip
FAMILY = [
    "Smith", "O'Brien", "García", "Müller", "Dvořák", "王", "van der Berg", "Okafor", "King, Jr.", "Ivanova", "Patel",
    "Jones", "Brown", "Lee", "Åström", "Cohen",
]  # fmt: skip
TITLES = [
    "Professor", "Associate Professor", "Lecturer", "Chair", "Research Fellow", 'Dean "ad interim"',
    "Maître de conférences", "Lab Manager, R&D",
]  # fmt: skip
FIELDS = ["Physics", "Art & Design", "Études françaises", "Law/Policy", "Biology", "History"]
NOTES = ["Works on topic {}.", 'Author of "Volume {}".', "Room B\\{}", "Line one\nline {}"]


class Campus:
    def __init__(self, people: int, seed: int = 1) -> None:
        self._random = random.Random(seed)
        self._edits = random.Random(f"{seed}/edits")
        self._departments = max(3, people // 200)
        self._rows = {number: self._person(number) for number in range(people)}
        self._next = people

    def churn(self, share: float) -> None:
        """Of ``share`` of the people, change 60%, remove 20% and add 20%."""
        touched = self._edits.sample(list(self._rows), round(len(self._rows) * share * 0.8))
        for number in touched[: len(touched) // 4]:
            del self._rows[number]
            self._rows[self._next] = self._person(self._next)
            self._next += 1
        for number in touched[len(touched) // 4 :]:
            person, position = self._rows[number]
            person[2] += "-" + self._edits.choice(FAMILY)
            position[3] = "Emeritus " + position[3]

    def tables(self) -> list[tuple[str, str, Iterable[list[str]]]]:
        """Each with its name and its header."""
        departments = ([f"D{d:05d}", f"{FIELDS[d % len(FIELDS)]} {d}"] for d in range(self._departments))
        return [
            ("departments", "code,name", departments),
            ("people", "id,given,family,email,born,note", (person for person, _ in self._rows.values())),
            ("positions", "id,person,dept,title", (position for _, position in self._rows.values())),
        ]

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, header, rows in self.tables():
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                file.write(header + "\n")
                csv.writer(file, lineterminator="\n").writerows(rows)

    def _person(self, number: int) -> tuple[list[str], list[str]]:
        key, dice = f"p{number:08d}", self._random.getrandbits(96)

        def pick(size: int) -> int:
            nonlocal dice
            dice, choice = divmod(dice, size)
            return choice

        person = [
            key,
            GIVEN[pick(len(GIVEN))],
            FAMILY[pick(len(FAMILY))],
            f"{key}@campus.example" if pick(10) else "",
            f"{1950 + pick(50)}-{1 + pick(12):02d}-{1 + pick(28):02d}",
            "" if pick(4) else NOTES[pick(len(NOTES))].format(pick(9999)),
        ]
        return person, [f"x{number:08d}", key, f"D{pick(self._departments):05d}", TITLES[pick(len(TITLES))]]

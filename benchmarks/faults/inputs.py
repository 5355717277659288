"""The project under test, with seeded changes to its inputs and its decisions. Its people are invented."""

import json

from brokers import ROOT, curation
from support import mapped, table, yarrrml

SOURCES = ["hr", "fields", "papers", "news"]
GIVEN, FAMILY = ["Al", "Bo", "Cy", "Di"], ["Ash", "Birch", "Cedar", "Dale", "Elm"]
TOPICS = [f"{kind} {thing}" for kind in ("slow", "cold", "dark") for thing in ("light", "gas", "matter", "ice")]
AUTHORS = 12
_EQUAL = {"scorer": "EqualityTest", "weight": 0.5}
# With a threshold no model is learned, so links follow from the inputs and the decisions alone.
_RULE = {
    "type": "foaf:Person",
    "against": "hr",
    "threshold": 1,
    "fields": {name: {"path": f"e:{name}", **_EQUAL} for name in ("given", "family")},
}
_STEPS = [{"use": "annotate", "text": "e:title", "ontologies": ["FIELD"], "predicate": "e:about"}, "change_namespace"]


class Inputs:
    """Every change carries its number, so that it does change the graph."""

    def __init__(self, project, dice, stream, target, **settings):
        self.project, self._dice, self._stream = project, dice, stream
        self.decisions = {}  # those that were acknowledged, and stand
        self._number = 0
        self._people = {key: self._person() for key in range(60)}
        project.configure(
            {"targets": {"portal": target} if target else {}, **settings},
            hr=mapped(guard=False),
            fields={"from": "fields.obo", "ontology": "FIELD", "guard": False},
            papers={"from": "papers", "match": [_RULE], "steps": _STEPS, "guard": False},
            news={"from": stream.source, **ROOT},
        )
        columns = ([f"e:{name}", f"$({name})"] for name in ("given", "family", "note", "room"))
        project.write("m.yml", yarrrml(["a", "foaf:Person"], *columns, subject="e:k$(id)"))
        for key in range(AUTHORS):
            self._write_paper(key)
        self.change(*SOURCES)

    def change(self, *sources):
        self._number += 1
        for source in sources:
            getattr(self, f"_change_{source}")()

    def choose_decision(self):
        """The first ten people never leave, so that any of them can be decided on."""
        if self.decisions and self._dice.random() < 0.25:
            return "withdraw", *self._dice.choice(sorted(self.decisions))
        pair = f"http://e/a{self._dice.randrange(AUTHORS)}", f"http://e/k{self._dice.randrange(10)}"
        return self._dice.choice(["accept", "reject"]), *pair

    def decide(self, verdict, incoming, known, code=0):
        """Whether Stook acknowledged it."""
        if self.project("review", verdict, incoming, known, "--by", "campaign", code=code).code:
            return False
        self.decisions = after(self.decisions, verdict, incoming, known)
        return True

    def _person(self):
        return [self._dice.choice(GIVEN), self._dice.choice(FAMILY * 2 + ["Other"] * 20), self._number, self._number]

    def _change_hr(self):
        dice, people = self._dice, self._people
        if dice.random() < 0.15:  # so much that the store is rebuilt
            people |= {key: [*row[:2], self._number, self._number] for key, row in people.items()}
        people.pop(dice.randrange(10, 70), None)
        people |= {dice.randrange(70): self._person() for _ in range(3)}
        rows = ([key, *row] for key, row in sorted(people.items()))
        self.project.write("data/t.csv", table("id,given,family,note,room", rows))

    def _change_fields(self):
        names = [f"field {self._number}", *self._dice.sample(TOPICS, 8)]
        terms = [f"[Term]\nid: FIELD:{key}\nname: {name}\n" for key, name in enumerate(names)]
        parents = ["", *(f"is_a: FIELD:{self._dice.randrange(key)}\n" for key in range(1, len(names)))]
        self.project.write("fields.obo", "ontology: field\n\n" + "\n".join(map(str.__add__, terms, parents)))

    def _change_papers(self):
        self._write_paper(self._dice.randrange(AUTHORS))
        passing = self.project.folder / f"papers/passing-{self._dice.randrange(4)}.ttl"
        if passing.exists():
            passing.unlink()
        else:
            self.project.turtle(passing, f':{passing.stem} :title "On {self._dice.choice(TOPICS)}" .')

    def _write_paper(self, key):
        given, family, topic = (json.dumps(self._dice.choice(each)) for each in (GIVEN, FAMILY, TOPICS))
        self.project.turtle(
            f"papers/{key}.ttl",
            f""":a{key} a <http://xmlns.com/foaf/0.1/Person> ; :given {given} ; :family {family} .
            :paper{key} :by :a{key} ; :title {topic} ; :edition "e{self._number}" ; :part [ :page "p{key}" ] .""",
        )

    def _change_news(self):
        kept, gone = (f"g{key}" for key in self._dice.sample(range(10), 2))
        self._stream.send((kept, curation(kept, self._number, '; :part [ :of "it" ]')), (gone, None))


def after(decisions, verdict, incoming, known):
    """What stands after one more decision. An acceptance displaces the entity's earlier one."""
    displaced = (incoming, "accept") if verdict == "accept" else None
    kept = {pair: word for pair, word in decisions.items() if (pair[0], word) != displaced}
    return {pair: word for pair, word in (kept | {(incoming, known): verdict}).items() if word != "withdraw"}

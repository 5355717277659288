"""What must hold after a fault."""

import json
import re
from functools import reduce
from pathlib import Path

import pyoxigraph as ox

from faults.inputs import SOURCES, TOPICS, after
from faults.places import start_in
from support import Project

EVERYTHING = "SELECT ?s ?p ?o ?g { { GRAPH ?g { ?s ?p ?o } } UNION { ?s ?p ?o } }"
_FRESH = "import sys; from faults import checks; checks.sync_afresh(*sys.argv[1:])"
_MINTED = re.compile(r"<http://e/individual/n\w+>")
_SKOLEM = re.compile(r"<http://e/\.well-known/genid/.*?>|_:\w+")


class Fresh:
    """One sync of the same inputs and decisions with no state and no fault, in a process of its own."""

    def __init__(self, inputs, folder):
        project = inputs.project.fresh_copy(folder)
        settings = json.loads((folder / "stook.yaml").read_text())
        project.write("stook.yaml", json.dumps(settings | {"targets": {}, "store": False}))
        self._folder = folder
        self._process = start_in(folder, _FRESH, json.dumps(list(inputs.decisions.items())))

    def outcome(self):
        assert self._process.wait(300) == 0, (self._folder / "log").read_text()
        return json.loads((self._folder / "out").read_text())


def sync_afresh(decided):
    from stook.catalog.database import now
    from stook.plugin.host import Plugins
    from stook.runs import decisions
    from stook.runs.site import Site

    with Site(Path.cwd(), Plugins(), 0).catalog.write() as db:
        made = [(f"<{incoming}>", f"<{known}>", word) for (incoming, known), word in json.loads(decided)]
        decisions.record(db, [decisions.Decision(*each, "[null, []]", "campaign", now()) for each in made])
    project = Project(Path.cwd())
    project("sync")
    print(json.dumps(outcome(project, project.export())))


def outcome(project, record):
    """A fresh sync lacks the links from IRIs that were minted earlier. ``Ledger`` checks those."""
    reviews = project("review", "--json").json["reviews"]
    mentions = project("annotate", "--text", ", ".join(TOPICS), "--ancestors", 9).json["mentions"]
    return {
        "record": sorted(line for line in record if "owl#sameAs" not in line),
        "reviews": sorted(f"{each['incoming']} {each['existing']}" for each in reviews),
        "mentions": [json.dumps(each) for each in mentions],
    }


def read_store(project):
    """The quads that one query sees; None if it is refused. The default graph must be their union."""
    answer = project("query", EVERYTHING, "--format", "tsv", code=None)
    if answer.code:
        return None
    rows = [line.split("\t") for line in answer.lines[1:]]
    union = {tuple(row[:3]) for row in rows if row[3]}
    assert sorted(tuple(row[:3]) for row in rows if not row[3]) == sorted(union), "The default graph is no union."
    return frozenset(f"{' '.join(row)} ." for row in rows if row[3])


class Ledger:
    """Remembers the last state that was found right, and holds the next against it."""

    def __init__(self, inputs, target):
        self._inputs, self._project, self._target = inputs, inputs.project, target
        self.record, self._versions, self._minted = frozenset(), dict.fromkeys(SOURCES, 0), set()

    def check(self, fresh, seen):
        """Call after recovery, with what readers saw meanwhile."""
        project = self._project
        status, record = project("status", "--json").json, frozenset(project.export())
        found = outcome(project, record)
        for what, expected in fresh.outcome().items():
            _same(f"the {what} and a fresh sync's", found[what], expected)
        _same("the store and the record", read_store(project) or (), record)
        _same("the target and the record", *map(_without_labels, (self._published(), record)))
        _same("the decisions and those acknowledged", self.decisions().items(), self._inputs.decisions.items())
        minted = set(_MINTED.findall("\n".join(record)))
        assert minted >= self._minted, f"Minted IRIs are lost: {self._minted - minted}"
        assert not any(each["lag"] for each in status["targets"]), status["targets"]
        assert not project.errors(), project.errors()
        versions = {each["name"]: each["version"] for each in status["sources"]}
        for source in ("hr", "fields"):  # the others may follow these, or take their messages one by one
            assert versions[source] <= self._versions[source] + 1, f"One change of {source} made several versions."
        for quads in set(seen) - {None, self.record, record}:
            self._check_whole(quads, record, versions)
        self.record, self._versions, self._minted = record, versions, minted

    def decisions(self):
        made = self._project("review", "--decisions", "--json").json["decisions"]
        return reduce(lambda before, each: after(before, each["verdict"], each["incoming"], each["existing"]), made, {})

    def _check_whole(self, quads, record, versions):
        for source in SOURCES:
            share, old, new = (
                {quad for quad in each if _source(quad) == source} for each in (quads, self.record, record)
            )
            between = range(self._versions[source] + 1, versions[source])
            is_whole = share in (old, new) or any(
                share == set(self._project.export(source, "--version", n)) for n in between
            )
            assert is_whole, f"A reader saw no version of {source}: {sorted(share ^ new)[:5]} against the new one."

    def _published(self):
        rows = self._target.http.post(self._target.query_url, data={"query": "SELECT * { GRAPH ?g { ?s ?p ?o } }"})
        solutions = ox.parse_query_results(rows.content, ox.QueryResultsFormat.JSON)
        return [f"{row['s']} {row['p']} {row['o']} {row['g']} ." for row in solutions]


def _source(quad):
    graph = quad.split()[-2][1:-1]
    return graph.removeprefix("http://e/graph/") if graph.startswith("http://e/graph/") else "news"


def _without_labels(quads):
    return [_SKOLEM.sub("[]", quad) for quad in quads]


def _same(what, one, other):
    one, other = sorted(one), sorted(other)
    assert one == other, (
        f"These differ: {what}, {len(one)} and {len(other)} in all.\n"
        f"Only in the first: {sorted(set(one) - set(other))[:5]}\n"
        f"Only in the second: {sorted(set(other) - set(one))[:5]}"
    )

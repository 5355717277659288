"""The result depends on the inputs, not on the road."""

import csv
import io
import random

import pytest

from stook.quads import layer
from stook_services.loader.store import follower
from support import mapped

MAPPING = """
prefixes: {e: "http://e/"}
mappings:
  person:
    sources: [people.csv~csv]
    s: e:$(id)
    po:
      - [a, e:Person]
      - [e:name, $(name)]
      - [e:born, $(born), xsd:date]
      - [e:n, $(n), xsd:integer]
      - p: e:in
        o: {mapping: unit, condition: {function: equal, parameters: [[str1, $(unit)], [str2, $(code)]]}}
      - p: e:colleague
        o: {mapping: person, condition: {function: equal, parameters: [[str1, $(unit)], [str2, $(unit)]]}}
  unit:
    sources: [units.csv~csv]
    s: e:$(title)
    po: [[e:name, $(title)]]
"""
NOTES = "  note: {sources: [units.csv~csv], po: [[e:about, $(code)]]}\n"
NAMES = ["a", "b", "c", 'say "x"', "two\nlines", "é, ü", "", "back\\slash"]
DATES = ["2001-02-03", "NULL", "", "13/02/2001", "03/04/2001", "04/25/2001", "3 Feb 2001", "2001-02-30"]
OBJECTS = [
    ":a",
    ":b",
    '"a"',
    '"a"@en',
    "1",
    "01",
    '"1"^^xsd:int',
    "1.0",
    "1.00",
    "[ :p [ :n 1 ] ]",
    "[ :p 2 ]",
    "(1 1)",
]


class Inputs:
    """Few distinct values, so that rows, files and sources keep asserting the same triples."""

    def __init__(self, project, seed):
        self.project, self.dice = project, random.Random(seed)
        self.tables = {"people": [self.row("people") for _ in range(8)], "units": [self.row("units") for _ in range(3)]}
        self.files = {f"{source}/{name}.trig": self.statements() for source in ("one", "two") for name in "ab"}
        self.notes, self.graph = False, "e:shared"
        project.turtle("ballast.ttl", "".join(f":a :n {i} ." for i in range(self.dice.choice([0, 600]))))
        for source in ("one", "two"):
            project.write(f"{source}/.keep", "")

    def row(self, table):
        pick = self.dice.choice
        if table == "units":
            return [pick("xyz"), pick(["a", "b", "R&D"])]
        return [pick("abcde"), pick(NAMES), pick(DATES), pick(["1", "01", "2", "", "1,000"]), pick(["x", "y", "z", ""])]

    def statements(self):
        pick = self.dice.choice
        triples = (
            f"{pick([':a', ':b'])} {pick([':n', ':name'])} {pick(OBJECTS)}" for _ in range(self.dice.randrange(6))
        )
        return [pick(["{} .", "{} .", ":other {{ {} }}"]).format(triple) for triple in triples]

    def edit(self):
        dice = self.dice
        table = dice.choice(["people", "people", "units"])
        rows, name = self.tables[table], f"{dice.choice(['one', 'two'])}/{dice.choice('abc')}.trig"
        match dice.choice(
            ["add", "add", "drop", "drop", "copy", "shuffle", "write", "write", "delete", "rename", "recipe"]
        ):
            case "add":
                rows.insert(dice.randint(0, len(rows)), self.row(table))
            case "drop" if rows:
                rows.pop(dice.randrange(len(rows)))
            case "copy" if rows:
                rows.append(dice.choice(rows))
            case "shuffle":
                dice.shuffle(rows)
            case "write":
                self.files[name] = self.statements()
            case "delete":
                self.files.pop(name, None)
            case "rename" if name in self.files:
                self.files[f"{name[:4]}{dice.choice('abc')}.trig"] = self.files.pop(name)
            case "recipe":
                self.notes, self.graph = dice.random() < 0.3, dice.choice(["e:shared", "e:other"])

    def save(self, broken=False):
        project = self.project
        shared = {"graph": "e:shared", "guard": False}
        project.configure(
            hr=mapped(**shared),
            one={"from": "one", **shared},
            two={**shared, "from": "two", "graph": self.graph},
            z="ballast.ttl",
        )
        project.write("m.yml", MAPPING + NOTES * self.notes)
        for name, header in (("people", "id,name,born,n,unit"), ("units", "code,title")):
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(self.tables[name])
            project.write(
                f"data/{name}.csv", f"{header}\n{text.getvalue()}" + '"open' * (broken and self.dice.random() < 0.5)
            )
        for path in project.folder.glob("*/*.trig"):
            path.unlink()
        for name, statements in self.files.items():
            project.turtle(name, "\n".join(statements) + " <cut" * (broken and self.dice.random() < 0.5))

    def of(self, source):
        if source == "hr":
            return repr((self.tables, self.notes))
        return repr(
            (sorted(each for each in self.files.items() if each[0].startswith(source)), source == "two" and self.graph)
        )


@pytest.mark.parametrize(
    ("seed", "storage"), [(seed, "shared" if seed > 5 else "local") for seed in range(8)], indirect=["storage"]
)
def test_export_equals_a_fresh_sync_and_the_store_agrees(project, storage, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(layer, "_MOST_FILES", 4)  # so that layers are compacted on the way
    if seed % 2:  # the store is then never rebuilt
        monkeypatch.setattr(follower, "_CHANGE_COST", 0)
    inputs = Inputs(project, seed)
    dice = inputs.dice
    versions, standing = {}, {}
    for step in range(16):
        for _ in range(dice.randint(1, 4)):
            inputs.edit()
        if step and not standing and dice.random() < 0.3:
            inputs.save(broken=True)
            project("sync", *dice.choice([[], ["--dry-run"]]), code=None)
        inputs.save()
        synced = project("sync", "--json", *["--force"] * (dice.random() < 0.1), code=None)
        fresh = project.fresh_copy(tmp_path / "fresh")
        expected = fresh("sync", "--json", code=synced.code).json["sources"]
        for ours, theirs in zip(synced.json["sources"][:3], expected[:3], strict=True):
            name = ours["name"]
            if name in standing and standing[name][0] != inputs.of(name):
                del standing[name]
            exported = project.export(name)
            assert exported == (standing[name][1] if name in standing else fresh.export(name))
            assert exported == versions.setdefault((name, ours["version"]), exported)
            assert sorted(map(str, ours["problems"])) == sorted(map(str, theirs["problems"]))
            assert ours["notes"] == theirs["notes"] or name != "hr" or ours["status"] == "unchanged"
        project.assert_store_agrees()

        if dice.random() < 0.3:
            name, number = dice.choice(sorted(versions))
            project("rollback", name, number)
            standing[name] = inputs.of(name), versions[name, number]
            assert project.export(name) == versions[name, number]
            project.assert_store_agrees()
    for (name, number), exported in versions.items():
        assert project.export(name, "--version", number) == exported

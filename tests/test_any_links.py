"""Links, and the graph that follows from them, depend on the inputs and the decisions, not on the road."""

import random

import pytest

from stook.plugin.host import Plugins
from stook.quads import layer
from stook.runs import decisions
from stook.runs.site import Site
from stook_services.matcher import rules
from vivo import FIELDS, SAME_AS, links, pairs, person, rule, write

EXACT = {"scorer": "EqualityTest", "weight": 0.5}
PEOPLE = rule(fields={name: {"path": FIELDS[name], **EXACT} for name in ("given", "family")}, threshold=1)
PEOPLE["fields"]["orcid"] = {"path": "vivo:orcidId", "scorer": "identifier"}
POSTS = rule(type="e:Post", fields={"holder": {"path": "e:of|^e:holds", **EXACT}}, threshold=0.5)
SETTINGS = [
    {"match": [PEOPLE, POSTS], "steps": ["change_namespace"]},
    {"match": [PEOPLE | {"link": ["e:as", "e:is"]}, POSTS], "steps": [{"use": "change_namespace", "from": "e:a"}]},
    {"match": [PEOPLE | {"keep": "both"}, POSTS | {"against": ["hr", "papers"]}]},
    {"match": [PEOPLE | {"against": "papers"}, PEOPLE, POSTS], "steps": ["change_namespace"]},
    {},
]


def anyone(dice, side, number):
    key, other, pick = f"{side}{number}", f"{side}{dice.randrange(8)}", dice.choice
    more = pick(["", "", f'vivo:orcidId "{dice.randrange(3)}"', f":knows :{other}", f":holds :post-{other}"])
    said = person(key, pick(["Al", "Bo"]), pick("WXY"), more, pick(["foaf:Person"] * 3 + [":Dean", ":Robot"]))
    for rare in (f"obo:ARG_2000028 :{key}-card", f"obo:ARG_2000029 :{key}", 'rdfs:label "'):
        said = said.replace(rare, ":odd" + rare[rare.index(" ") :]) if dice.random() < 0.1 else said
    extras = [
        f":{key}-card vcard:hasName :{other}-name .",
        f":work :by :{other}-card .",
        ":Dean rdfs:subClassOf foaf:Person .",
    ]
    return said + pick(["", f":post-{key} a :Post ; :of :{key} ."]) + pick([""] * 9 + extras)


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_edits_and_decisions(project, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(layer, "_MOST_FILES", 4)
    monkeypatch.setattr(rules, "_MANY", 10)
    dice = random.Random(seed)

    def edit(side, number, gone=False):
        folder = "hr" if side == "k" else "papers"
        write(project, f"{folder}/{number}.ttl", "" if gone else anyone(dice, side, number))

    def configure(settings):
        project.configure(
            {"store": False}, hr={"from": "hr", "guard": False}, papers={"from": "papers", "guard": False, **settings}
        )

    def outcome(each):
        return sorted(line for line in each.export() if SAME_AS not in line), links(each), pairs(each)

    for number in range(8):
        edit("k", number)
        edit("a", number)
    configure(SETTINGS[seed % 4])
    project.sync()
    seen = set()
    for turn in range(24):
        for _ in range(dice.randrange(1, 3)):
            chance = dice.random()
            if chance < 0.7:
                edit(dice.choice("aaak"), dice.randrange(8), gone=dice.random() < 0.2)
            elif chance < 0.95:
                pair = dice.choice([*links(project).items(), *pairs(project), ("a0", "k0")])
                project(
                    "review", dice.choice(["accept", "reject", "withdraw"]), *(f"e:{each}" for each in pair), code=None
                )
            else:
                configure(dice.choice(SETTINGS))
        counts = project.sync()["matching"]
        if turn % 3 == 2:
            fresh = project.fresh_copy(tmp_path / "fresh")
            ours, theirs = (Site(each.folder, Plugins(), 0) for each in (project, fresh))
            with ours.catalog.read() as db, theirs.catalog.write() as copy:
                decisions.record(copy, decisions.history(db))
            ours.close(), theirs.close()
            expected = fresh.sync()["matching"]
            assert outcome(project) == outcome(fresh)
            assert not counts or counts | {"scored": 0} == expected | {"scored": 0}
            seen.add(str(links(project)))
    assert len(seen) > 2
    assert project.sync("--from-stage", "match")["status"] == "unchanged"

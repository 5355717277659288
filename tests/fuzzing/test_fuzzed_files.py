"""Whatever a file holds, the command that reads it gives a result or says what is wrong in which file."""

import json
import shutil

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinic import MAPPINGS
from fuzzed import DICE, YAML_MARKS, answer, assert_names, examples, saved, spoiled_text, spoiled_tree
from orchard import MAPS, Orchard

pytestmark = pytest.mark.usefixtures("offline")

OBO = r"""format-version: 1.4
ontology: t
idspace: X http://e/x_
subsetdef: slim "Slim"

[Term]
id: T:1
name: one \{ ! a comment
def: "The \"first\"." [X:1 "a", X:2] {source="X:3"}
synonym: "uno" EXACT layperson [X:1]
xref: X:1 "described"
subset: slim
property_value: X:p "7" xsd:integer
property_value: X:q X:9

[Term]
id: T:2
name: two \
  continued
alt_id: T:3
is_a: T:1 ! one
relationship: part_of T:1 {cardinality="1"}
intersection_of: T:1
intersection_of: part_of T:1
is_obsolete: false

[Typedef]
id: part_of
xref: BFO:0000050
is_transitive: true
"""
OBO_WORDS = (
    "[Term]\n",
    "[Instance]\n",
    "\nid: ",
    "\nis_a: T:2",
    "\nunion_of: ",
    "\nontology: ",
    "\nidspace: T ",
    "://",
)
META = {
    "definition": {"val": "The first."},
    "synonyms": [{"pred": "hasExactSynonym", "val": "uno"}],
    "basicPropertyValues": [{"pred": "http://e/p", "val": "http://e/o"}],
    "subsets": ["http://e/slim"],
    "deprecated": False,
}
GRAPH = {
    "id": "http://e/t",
    "meta": {"version": "http://e/t/1"},
    "nodes": [{"id": "T:1", "lbl": "one", "type": "CLASS", "meta": META}, {"id": "T:2", "lbl": "two"}],
    "edges": [{"sub": "T:2", "pred": "is_a", "obj": "T:1"}, {"sub": "T:2", "pred": "part_of", "obj": "T:1"}],
    "equivalentNodesSets": [{"nodeIds": ["T:1", "T:3"]}],
}
ONTOLOGIES = {
    ".obo": saved(spoiled_text(OBO, *OBO_WORDS)),
    ".json": spoiled_tree({"graphs": [GRAPH]}) | saved(spoiled_text(json.dumps({"graphs": [GRAPH]}, indent=1))),
    ".sssom.tsv": saved(spoiled_text(MAPPINGS, "\tconfidence", "#curie_map: ", "\n#  D: ", "!!int ", "*x", "Not")),
}
RULE = {
    "type": "e:Person",
    "against": "known",
    "fields": {"name": {"path": "e:card/e:name", "against_path": "e:name", "scorer": "name", "weight": 1}},
    "threshold": 0.9,
    "link": ["e:same", "e:back"],
}
SETTINGS = {
    "base": "http://e/",
    "prefixes": {"e": "http://e/"},
    "timezone": "America/Denver",
    "public": ["sparql"],
    "sources": {
        "known": {"from": "known.ttl", "graph": "e:g", "guard": 0.2, "schedule": "0 2 * * *", "watch": True},
        "terms": {"from": {"use": "files", "location": "t.obo"}, "ontology": {"acronym": "T", "roots": ["T:1"]}},
        "new": {
            "from": "new.ttl",
            "format": {"use": "rdf", "syntax": "turtle", "base": "http://e/"},
            "after": ["known"],
            "match": [RULE],
            "steps": [
                {"use": "annotate", "text": "e:name", "ontologies": ["T"], "predicate": "e:about"},
                {"use": "qualify", "predicate": "e:name", "regex": "a+", "value": "b"},
                {"use": "construct", "query": "CONSTRUCT { ?s e:q ?o } { ?s e:name ?o }", "when": "after_match"},
            ],
        },
    },
}
SHORT_SETTINGS = """store: true
sources:
  known: &x {from: "known.ttl", guard: 0.2}
  new: {<<: *x, guard: 1, after: [known]}
"""
SETTINGS_WORDS = (
    "${NONE}",
    "${",
    "include",
    "root_type",
    "store",
    "mapping",
    "rml",
    "xslt",
    "shacl",
    "smush",
    "s3:",
    "**",
)
EDN = """[{:name "http://e/known" :source "file:known.ttl" :target "known.ttl" :format :rdf ; a comment
  :reader-opts {:format :turtle} :a/assembly :b37}
 {:name "http://e/terms" :source "t.obo" :target "t.obo" :format :genegraph.rdf/turtle :root-type :owl/Class}]
"""
EDN_WORDS = (
    "#_",
    "#{",
    "#inst ",
    "#uuid ",
    "#x ",
    "#:a",
    "^",
    "\\u",
    "\\newline",
    "1/0",
    "1M",
    "1N",
    "0x",
    "##Inf",
    "nil",
)


@pytest.fixture
def people(project):
    project.turtle("known.ttl", ':k a :Person ; :name "Ann Lee" . :l a :Person ; :name "Bo Wu" .')
    project.turtle("new.ttl", ':n a :Person ; :card :c . :c :name "Ann Lee" ; :card :n .')
    project.write("t.obo", OBO)
    return project


def matching(project, **rule):
    return project.configure({"store": False}, known="known.ttl", new={"from": "new.ttl", "match": [RULE | rule]})


@pytest.mark.parametrize("suffix", ONTOLOGIES)
@examples(2)
@given(data=st.data())
def test_ontologies(project, suffix, data):
    """Several to a sync, which costs more than a file does. Each fails alone."""
    shutil.rmtree(project.folder, ignore_errors=True)
    for number, content in enumerate(data.draw(st.lists(ONTOLOGIES[suffix], min_size=3, max_size=3))):
        project.write(f"in/{number}{suffix}", content)
    reader = {".obo": "obo", ".json": "obographs"}.get(suffix, "sssom")
    project.configure(
        {"store": False}, t={"from": "in", "format": reader, **({"ontology": "T"} if suffix != ".sssom.tsv" else {})}
    )
    outcome = answer(project, "sync", "--json")
    [report] = outcome.json["sources"]
    assert all(each["file"].endswith(suffix) or each["file"] == "ontology T" for each in report["problems"]), str(
        report
    )
    if report["version"]:
        list(ox.parse(project("export").out, ox.RdfFormat.N_QUADS))


@examples(6)
@given(st.sampled_from(sorted(MAPS)), DICE, st.data())
def test_the_maps_of_a_load(tmp_path_factory, name, dice, data):
    orchard = Orchard(tmp_path_factory.mktemp("orchard"))
    orchard.run("INSERT INTO tree (plot_id, name) VALUES (1, 'old')")
    names = ("tree", "crop", "kind", "plot", "name", "plot_id", "tree_id", "props", "planted", "tags", "sqlite_master")
    fields = [line.split("\t") for line in MAPS[name].splitlines()]
    line = dice.choice(fields)
    line[dice.randrange(len(line))] = dice.choice([*names, "name,name", "name,"])
    misnamed = st.just("\n".join(map("\t".join, fields)) + dice.choice(["", "\n" + "\t".join(line)]))
    (orchard.maps / name).write_bytes(data.draw(saved(misnamed | spoiled_text(MAPS[name], *names))))
    rows = {
        "tree": "name|plot_name|variety\nnew|north|pear\nold|north|apple\n",
        "crop": "tree_name|plot_id|year\nold|1|2020\n",
    }
    extension = name.partition(".")[0].replace("kvp", "tree_prop")
    file = orchard.write(
        f"a.{extension}", rows.get(extension, "tree_name|plot_id|property_id|property_value\nold|1|4|x\n")
    )
    assert_names(answer(orchard.command, "-i", file), name, file.name)


STEP = st.sampled_from(["e:card", "e:name", "a", "<http://e/name>", "e:", r"e:a\/b", "e:é"])
PATHS = st.recursive(
    STEP,
    lambda path: st.builds(
        str.format, st.sampled_from(["{}/{}", "{}|{}", "^({})", "({})*", "({})+", "({})?"]), path, path
    ),
    max_leaves=12,
)


@examples(10)
@given(PATHS.flatmap(lambda path: spoiled_text(path, "!", "{2}", "http://e/name")))
def test_spoiled_property_paths(people, path):
    assert_names(answer(matching(people, fields={"f": {"path": path, "scorer": "name"}}), "check"), "stook.yaml, line")


@examples(2)
@given(st.lists(PATHS, min_size=1, max_size=4))
def test_valid_property_paths_can_be_walked(people, paths):
    fields = {f"f{number}": {"path": path, "scorer": "name"} for number, path in enumerate(paths)}
    assert_names(answer(matching(people, fields=fields), "sync"), "stook.yaml, line")


def test_the_unspoiled_settings_work(people):
    people.write("base.edn", EDN)
    for content in (json.dumps(SETTINGS), SHORT_SETTINGS, "include: base.edn"):
        people.write("stook.yaml", content)
        people("check")


@examples(12)
@given(spoiled_tree(SETTINGS, *SETTINGS_WORDS) | saved(spoiled_text(SHORT_SETTINGS, *YAML_MARKS)))
def test_settings(people, content):
    people.write("stook.yaml", content)
    assert_names(answer(people, "check"), "stook.yaml", "new:", "known:", "terms:")


@examples(8)
@given(saved(spoiled_text(EDN, *EDN_WORDS)))
def test_base_edn(people, content):
    people.configure({"include": "base.edn"}).write("base.edn", content)
    assert_names(answer(people, "check"), "base.edn")


SHEET = 'incoming,existing,decision,score\nhttp://e/n,http://e/k,accept,0.9\n"e:n",e:l,no,\n'


@examples(3)
@given(saved(spoiled_text(SHEET, "withdraw", "_:b", "e:", "<", "=")))
def test_review_sheets(people, content):
    if not (people.folder / "stook.yaml").exists():
        matching(people).sync()
    assert_names(answer(people, "review", "import", people.write("sheet.csv", content)), "sheet.csv")


MESSAGE = {"partition": 0, "offset": 1, "timestamp": "2020-01-01T00:00:00Z", "key": "k", "media_type": "text/turtle"}


@examples(3)
@given(
    saved(
        spoiled_tree(
            MESSAGE | {"value": "<http://e/c> a <http://e/Root> ."}, "base64", "lineage", "0001-01-01T00:00:00+23:59"
        ).map(lambda text: text.replace("\n", ""))
    )
)
def test_stream_dumps(project, content):
    stream = {"use": "nats", "url": "${NO_BROKER}", "stream": "S"}
    project.environment = {"NO_BROKER": "nats://127.0.0.1:1"}
    project.configure({"store": False}, c={"from": stream, "root_type": "e:Root", "guard": False})
    assert_names(answer(project, "stream", "replay", "c", project.write("d.jsonl", content)), "d.jsonl", "offset")

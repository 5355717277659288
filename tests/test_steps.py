"""qualify, smush and construct."""

import random
import re
import socket

import pyoxigraph as ox
import pytest

from stook.quads import constructing, layer
from stook_plugins.steps.construct.outline import outline
from support import XSD, canonical, short


def stepped(project, data, *steps, **settings):
    project.turtle("data/a.trig", data)
    return project.configure(s={"from": "data/", "graph": "e:g", "steps": list(steps), **settings})


def quads(project, *arguments):
    return [line.removesuffix(" g") for line in short(project("export", *arguments))]


def result(project, data, *steps):
    stepped(project, data, *steps).sync()
    return quads(project)


def qualify(**options):
    return {"use": "qualify", **options}


def smush(predicate="e:id", **options):
    return {"use": "smush", "predicate": predicate, **options}


def construct(template, where, **options):
    return {"use": "construct", "query": f"CONSTRUCT {{ {template} }} WHERE {{ {where} }}", **options}


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ({"text": "a.", "value": "$1\\"}, '"a."@en, "ab", "a. "', ['"$1\\\\"@en', '"a. "', '"ab"']),
        ({"text": "", "value": "none"}, '"", :b', ['"none"', "b"]),
        ({"regex": "(\\w+), (\\w+)", "value": "$2 $1"}, '"Doe, Jo; Roe, Al"@de', ['"Jo Doe; Al Roe"@de']),
        ({"regex": "^0+", "value": ""}, '"007"^^xsd:int, "7"^^xsd:int, 1.50', ['"1.50"^^decimal', '"7"^^int']),
        ({"regex": '"|\\n', "value": '\\\\\\$\t"'}, '"é\\"b\\nn"', ['"é\\\\$\\t\\"b\\\\$\\t\\"n"']),
        ({"regex": "n|e|@", "value": "X"}, '"\\n"@en, :e', ['"\\n"@en', "e"]),
        ({"regex": "(a)[(]", "value": "$10${1}$0"}, '"a("', ['"a0aa("']),
        ({"regex": "(?<=a)(?<n>b)(x)?(?!c)", "value": "[$1$2]\\\\"}, '"ab abc"', ['"a[b]\\\\ abc"']),
        ({"regex": "\\p{Lu}", "value": "_"}, '"Émile"', ['"_mile"']),
    ],
)
def test_qualify_replaces(project, options, before, after):
    found = result(project, f':a :v {before} ; :w "a." .', qualify(predicate="e:v", **options))
    assert found == [*(f"a v {each}" for each in after), 'a w "a."']


def test_qualify_drops_by_prefixes_that_are_plain_text(project):
    data = ':a <http://e/x.y> 1 ; <http://e/xzy> :b ; :v <http://e/t+/1>, :tt, "http://e/t+/" . <http://e/t+/2> :v :b .'
    step = qualify(drop_predicates="http://e/x.", drop_resources=["e:t+/"])
    assert result(project, data, step) == ['a v "http://e/t+/"', "a v tt", "a xzy b"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (qualify(), "To replace"),
        (qualify(predicate="e:v", text="a", regex="a", value="b"), "one of"),
        (qualify(predicate="e:v", text="a", drop_predicates="e:"), "To replace"),
        (qualify(predicate="e:v", regex="(", value="b"), "'regex' is not valid"),
        (qualify(predicate="e:v", regex="[a-z&&[^b]]", value="b"), "&&"),
        (qualify(predicate="e:v", regex="a", value="$1"), "no such group"),
        (qualify(predicate="e:v", regex="a", value="US$"), "stray"),
        (qualify(drop_resources="fof:"), "'foaf'"),
        (smush("fof:id"), "'foaf'"),
        ({"use": "smush"}, "'predicate' is missing"),
        ({"use": "construct"}, "one of 'query' and 'file'"),
        ({"use": "construct", "query": "lost.rq"}, "lost.rq"),
        ({"use": "construct", "query": "SELECT * { ?s ?p ?o }"}, "gives no triples"),
        ({"use": "construct", "query": "DELETE WHERE { ?s ?p ?o }"}, "Updates are not allowed"),
        (construct("?s no:p 1", "?s ?p ?o"), "prefix 'no' is not declared"),
        (construct("?s e:at ?t", "?s ?p ?o BIND (NOW() AS ?t)"), "NOW()"),
        ({"use": "shacl", "shapes": "a.ttl", "when": "after_match"}, "Remove 'when'"),
    ],
)
def test_check_names_a_wrong_step(project, step, message):
    outcome = stepped(project, ":a :v 1 .", step)("check", code=None)
    assert outcome.code and message in outcome.err and "Error:" not in outcome.err[6:]


@pytest.mark.parametrize(
    ("data", "step", "after"),
    [
        (":c :id :1 . :b :id :1, :2 . :a :id :2 . :x :to :c .", smush(), ["a id 1", "a id 2", "x to a"]),
        (":b :id :1 . :c :id :1 ; :k :2 . :a :k :2 . :d :k :1 .", smush(["e:id", "e:k"]), ["a id 1", "a k 2", "d k 1"]),
        (":a10 :id :1 . :a1 :id :1 . [] :id :1 ; :v :2 .", smush(), ["a1 id 1", "a1 v 2"]),
        (":a :id :1 . :p2 :id :1 . :p1 :id :1 .", smush(namespace="e:p"), ["a id 1", "p1 id 1"]),
        (
            ':a :id "", " \\t"@en . :b :id "", " \\t"@en .',
            smush(),
            [f'{s} id "{v}' for s in "ab" for v in (' \\t"@en', '"')],
        ),
        (":h { :b :id :1 } :a :id :1 .", smush(), ["a id 1", "a id 1 h"]),
    ],
)
def test_smush(project, data, step, after):
    assert result(project, data, step) == after


def test_smush_folds_a_long_chain(project):
    names = random.Random(1).sample(range(20_000), 20_000)
    stepped(project, "".join(f":n{name} :id {i}, {i + 1} . " for i, name in enumerate(names)), smush(), guard=False)
    project.configure({"store": False}, s={"from": "data/", "steps": [smush()]}).sync()
    assert {line.split()[0] for line in project.export()} == {"<http://e/n0>"}


@pytest.mark.parametrize("when", ["before_match", "after_match"])
def test_the_guard_passes_folding_but_holds_a_placeholder_and_a_loss(project, when):
    def people(key, count=60):
        return "".join(f":p{n:02} :id {key(n)} ; :n {n} . " for n in range(count))

    stepped(project, people(lambda n: n // 2)).sync()
    for key, count, status in [
        (lambda n: n // 2, 60, "changed"),
        (lambda n: n // 4, 60, "changed"),
        (lambda n: n, 60, "changed"),
        (lambda n: '"n/a"', 60, "held"),
        (lambda n: n, 30, "held"),
    ]:
        assert stepped(project, people(key, count), smush(when=when)).sync(code=None)["status"] == status


def test_why_traces_what_steps_have_made(project):
    stepped(project, ':a :id 1 ; :v "x" .', smush(), construct("?s e:card [ e:says ?w ]", "?s e:w ?w"))
    project.turtle("data/b.ttl", ':b :id 1 ; :w "y" .')
    project.sync()
    report = project("why", "e:b", "--json").json
    assert (report["iri"], report["folded"]) == ("http://e/a", ["http://e/b"])
    assert {fact["predicate"][10:-1]: fact["documents"] for fact in report["statements"]} == {
        "id": ["a.trig", "b.ttl"], "v": ["a.trig"], "w": ["b.ttl"], "card": ["b.ttl"],
    }  # fmt: skip
    assert len(project("inspect", "s", "--stage", "match", "--document", "b.ttl").lines) == 4


@pytest.mark.parametrize(
    ("data", "step", "after"),
    [
        (":a :v :b .", construct("?o e:of ?s", "?s e:v ?o"), ["a v b", "b of a"]),
        (":a :v :b . :h { :b :v :c }", construct("?s e:far ?o", "?s e:v/e:v ?o", replace=True), ["a far c"]),
        (":h { :a :v :b ; :w :c }", construct("?s e:v ?o ; e:x ?o", "?s e:v ?o", replace=True), ["a v b h", "a x b h"]),
        (":h { :a :v :b }", construct("?s e:in ?g", "GRAPH ?g { ?s e:v ?o }", replace=True), ["a in h h"]),
        (":a :w :b .", construct("?s e:self ?o", "?s e:v* ?o", replace=True), ["a self a", "b self b"]),
        (":a :v :b .", construct("e:x e:service e:y", ""), ["a v b", "x service y"]),
        (
            ':a :v 01, 1, 1.50, "+2"^^xsd:int, "1"^^xsd:boolean, "é \\"\\n"@en . :b :v 1 .',
            construct("?s e:w ?o", "?s e:v ?o", replace=True),
            [
                f'a w "{each}'
                for each in ('+2"^^int', '01"^^integer', '1"^^boolean', '1"^^integer', '1.50"^^decimal', 'é \\"\\n"@en')
            ]
            + ['b w "1"^^integer'],
        ),
        (
            ':a :v :b . :b :n "01"^^xsd:int ; :m 001 .',
            construct(
                "?s e:n ?n ; e:sum ?sum",
                "?s e:v/e:v? ?b . ?b e:n ?n FILTER (?n > 0) BIND (?n + 0 AS ?sum)",
                replace=True,
            ),
            ['a n "01"^^int', 'a sum "1"^^integer'],
        ),
    ],
)
def test_construct(project, data, step, after):
    assert result(project, data, step) == after


@pytest.mark.parametrize(
    ("where", "read", "is_by_subject"),
    [
        ("{ ?s a e:C ; e:a ?o, 1 OPTIONAL { ?s e:b ?b } FILTER NOT EXISTS { ?s e:c\\-d ?c } }", "a b c-d type", True),
        ("{ { ?s e:a ?o } UNION { ?s e:b ?o } MINUS { ?s e:c 1 } }", "a b c", True),
        ("{ ?s e:a ?o BIND (IF(EXISTS { ?o e:b ?x }, 1, 2) AS ?y) }", "a b", False),
        ("{ OPTIONAL { ?s e:a ?o } ?s e:b ?b }", "a b", False),
        ("{ ?s e:a (?o) ; (^e:b|e:c)+ [] }", "a b c first rest", False),
        ("{ ?s ^e:a ?o }", "a", False),
        ("{ ?s e:a ?o } ORDER BY EXISTS { ?s e:b 1 } LIMIT 1", "a b", False),
        ("{ ?s e:a ?o { SELECT (MAX(?b) AS ?o) { ?s e:b ?b } } }", "a b", False),
        ("{ ?s ?p ?o }", None, True),
        ("{ ?s !e:a ?o }", None, False),
        ("{ ?s <relative> ?o }", None, True),
        ("{ ?s e:a ?o {| e:b ?c |} }", None, False),
    ],
)
def test_a_query_is_given_less_only_where_it_cannot_tell(where, read, is_by_subject):
    found = outline(f"CONSTRUCT {{ ?s e:new ?o }} WHERE {where}", (("e", "http://e/"),))
    names = found.read and " ".join(sorted(re.split("[/#]", each)[-1][:-1] for each in found.read))
    assert (names, found.is_by_subject) == (read, is_by_subject)


def test_constructed_blank_nodes_keep_their_labels(project):
    project.write("q.rq", "\ufeffCONSTRUCT { ?s e:card [ e:name [ e:is ?o ] ] } WHERE { ?s e:v ?o }")
    stepped(project, ":a :v 1, [ :w 2 ] . [] :v 1 .", {"use": "construct", "query": "q.rq"}).sync()
    expected = """:a :v 1, _:x ; :card [ :name [ :is 1 ] ], [ :name [ :is _:x ] ] . _:x :w 2 .
        [] :v 1 ; :card [ :name [ :is 1 ] ] ."""
    wanted = ox.parse(f"@prefix : <http://e/> . {expected}", ox.RdfFormat.TURTLE)
    assert canonical(project("export", "--format", "ntriples").out) == canonical("".join(f"{q} .\n" for q in wanted))
    assert project.change("--force") == ("unchanged", 0, 0)
    project.turtle("data/b.ttl", ":b :v 3 .")
    assert project.change() == ("changed", 4, 0)
    project.edit("q.rq", "e:is", "e:was")
    assert project.sync()["status"] == "changed"


@pytest.mark.parametrize(
    "service", ["SERVICE <URL>", "SERVICESILENT<URL>", "?s ?p trueSERVICE<URL>", "?s ?p <a> SERVICE <URL>"]
)
def test_construct_calls_no_service(project, service):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        where = service.replace("URL", f"http://127.0.0.1:{server.getsockname()[1]}/") + " { ?s ?p ?o }"
        report = stepped(project, ":a :v true, :a .", construct("?s ?p ?o", where)).sync(code=1)
        assert "SERVICE is not allowed" in report["problems"][0]["message"]
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("where", "limits", "cause"),
    [
        (
            "?a e:v ?b . ?c e:v ?d . ?e e:v ?f . ?g e:v ?h FILTER (?b + ?d + ?f + ?h < 0)",
            {"timeout": 0.3},
            "limit of 0.3 s",
        ),
        ("{ SELECT * { ?a e:v ?b . ?c e:v ?d . ?e e:v ?f } ORDER BY ?f }", {}, "STOOK_MEMORY"),
    ],
)
def test_a_runaway_query_fails_only_its_source(project, monkeypatch, where, limits, cause):
    monkeypatch.setenv("STOOK_MEMORY", "256MB")
    project.turtle("a.ttl", "".join(f":a{n} :v {n} . " for n in range(999)))
    project.configure(s={"from": "a.ttl", "steps": [construct("?a e:w ?f", where, **limits)]}, other="a.ttl")
    reports = {each["name"]: each for each in project("sync", "--json", code=1).json["sources"]}
    assert (reports["s"]["status"], reports["other"]["status"]) == ("failed", "changed")
    assert cause in reports["s"]["problems"][0]["message"]


def test_construct_reads_from_disk_what_would_not_fit_in_memory(project, monkeypatch):
    monkeypatch.setenv("STOOK_MEMORY", "256MB")
    monkeypatch.setattr(constructing, "_BYTES_A_QUAD", 1 << 30)
    found = result(project, "[] :v 01 .", construct("?s e:w ?o", "?s e:v ?o"))
    assert found == [found[0], found[0].replace(" v ", " w ")] and '"01"' in found[0]


STEPS = [
    qualify(predicate="e:id", regex="^x", value=""),
    qualify(drop_predicates="e:w", drop_resources="e:d"),
    smush(),
    smush(["e:id", "e:w"]),
    construct("?s e:w ?o", "?s e:id ?o FILTER NOT EXISTS { ?s e:to ?x }"),
    construct("?o e:id ?v ; e:card [ e:of ?s ]", "?s e:to ?o OPTIONAL { ?s e:w ?v }"),
    construct("?s e:n ?n", "SELECT ?s (COUNT(*) AS ?n) { ?s e:to+ ?o } GROUP BY ?s"),
    construct("?s ?p ?o", "?s ?p ?o ; e:id ?i", replace=True),
    {"use": "change_namespace", "from": "e:c"},
]


@pytest.mark.parametrize("seed", range(2))
def test_any_sequence_of_syncs_equals_a_fresh_one(project, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(layer, "_MOST_FILES", 4)
    dice = random.Random(seed)
    pick = dice.choice

    def step():
        chosen = pick(STEPS[:-1])
        return {**chosen, "when": pick(["before_match", "after_match"])}

    def statement():
        said = pick([f":to {pick([':a', ':b', ':c', ':d', '[ :id 1 ]'])}", f":{pick(['id', 'w'])} {pick(values)}"])
        return pick(["{} .", "{} .", ":h {{ {} }}"]).format(f":{pick('abcde')} {said}")

    values = ["1", "01", '"1"', '"x1"', '""', f'"2"^^<{XSD}int>', "2"]
    steps, files = [step(), step(), step()], {name: [statement() for _ in range(4)] for name in "abc"}
    for turn in range(8):
        name = pick("abcd")
        match pick(["edit", "edit", "edit", "edit", "delete", "step", "move"]):
            case "edit":
                files[name] = [*files.get(name, [])[1:], statement()]
            case "delete" if len(files) > 1:
                files.pop(name, None)
            case "step":
                steps[dice.randrange(3)] = step()
            case "move":
                steps = dice.sample([{**each, "when": pick(["before_match", "after_match"])} for each in steps], 3)
        for path in project.folder.glob("data/*"):
            path.unlink()
        for name, statements in files.items():
            project.turtle(f"data/{name}.trig", "\n".join(statements))
        project.configure(
            {"store": False}, s={"from": "data/", "guard": False, "steps": steps + STEPS[-1:] * (seed % 2)}
        )
        project.sync(*pick([[], [], [], [], ["--force"], ["--from-stage", "match"]]) * (turn == 4))
        project.sync()
        fresh = project.fresh_copy(tmp_path / "fresh")
        fresh.sync()
        assert project.export() == fresh.export()
        for name in files:
            traced = ("inspect", "s", "--stage", "load", "--document", f"{name}.trig")
            assert turn < 7 or project(*traced).out == fresh(*traced).out

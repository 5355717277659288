"""Match rules in a sync: what they select, how they decide, and what a link does to the graph."""

import hashlib
import shutil

import pytest

from linked_sources import quality, write_project
from vivo import FIELDS, NAME, SAME_AS, links, pairs, person, rule, strangers, write

ORCID = "0000-0002-1825-0097"
STAFF = [
    person("ana", "Ana", "Quillfeather", f"vivo:orcidId <http://orcid.org/{ORCID}>"),
    person("bo", "Bo", "Thistlewick"),
    person("john", "John", "Marrowgate"),
    person("jane", "Jane", "Marrowgate"),
]


def matching(project, *authors, staff=STAFF, rules=None, **settings):
    project.configure(hr="hr.ttl", papers={"from": "papers.ttl", "match": rules or [rule()], **settings})
    write(project, "hr.ttl", *staff)
    write(project, "papers.ttl", *authors)
    return project.sync()


def said(project, subject, source="papers"):
    """The local names of the predicates and objects."""
    rows = project.select(f"SELECT ?p ?q {{ GRAPH <http://e/graph/{source}> {{ {subject} ?p ?q }} }}")
    return sorted(" ".join(term.replace("#", "/").rpartition("/")[2] for term in row) for row in rows)


def test_link_review_or_new(project):
    report = matching(
        project,
        person("a", "ÁNA", "Quillfeather"),
        person("b", "Bo", "Thistlewick"),
        person("j", "J", "Marrowgate"),
        person("x", "Hal", "Brackenwold"),
    )
    assert report["matching"] == {"linked": 2, "reviews": 1, "scored": 4}
    assert links(project) == {"a": "ana", "b": "bo"}
    assert pairs(project) == [("j", "jane"), ("j", "john")]
    assert project.select("SELECT ?p { GRAPH <http://e/graph/papers> { ?p a foaf:Person } }") == [
        (f"http://e/{name}",) for name in ("ana", "bo", "j", "x")
    ]
    [link] = project("why", "e:a", "--json").json["links"]
    assert [(each["field"], each["incoming"], each["existing"]) for each in link["fields"]] == [
        ("given", "ÁNA", "Ana"),
        ("family", "Quillfeather", "Quillfeather"),
        ("orcid", None, f"http://orcid.org/{ORCID}"),
    ]
    assert [each["weight"] > 0 for each in link["fields"]] == [True, True, False]
    assert "e:a is linked to e:ana" in project("why", "e:ana").out


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (f'"{ORCID}"', {"a": "ana"}),
        (f"<https://orcid.org/{ORCID}>", {"a": "ana"}),
        (f'"{ORCID.replace("-", "")}"^^xsd:string', {"a": "ana"}),
        (f'"{ORCID.replace("-", chr(0x2013))}"', {"a": "ana"}),
        (f"<https://orcid.org/{ORCID}?lang=en>", {"a": "ana"}),
        ('"0000-0001-5109-3700"', {}),
    ],
)
def test_an_identifier_decides(project, written, expected):
    given = "Ana" if not expected else "Annie"
    matching(project, person("a", given, "Quillfeather", f"vivo:orcidId {written}"))
    assert (links(project), pairs(project)) == (expected, [])


def test_two_identifiers_cannot_claim_one_known_entity(project):
    twins = [person(f"b{i}", "Bo", "Thistlewick", f'vivo:orcidId "0000-0001-0000-000{i}"') for i in (1, 2)]
    matching(project, *twins)
    assert (links(project), pairs(project)) == ({}, [("b1", "bo"), ("b2", "bo")])
    project("review", "reject", "e:b2", "e:bo")
    project.sync()
    assert (links(project), pairs(project)) == ({"b1": "bo"}, [])


def test_the_known_label_and_card_win(project):
    email = ":a-card vcard:hasEmail :mail ; vcard:hasTitle :title . :mail vcard:email 'a@e' . :title vcard:title 'Dr' ."
    shared = ":x-card vcard:hasTitle :title . :a-card vcard:hasURL :lab . :lab rdfs:label 'Lab' ."
    authors = (
        person("a", "A", "Quillfeather", f":wrote :paper ; vivo:orcidId '{ORCID}'"),
        person("x", "Hal", "Brackenwold", ":knows :a"),
    )
    matching(project, *authors, email, shared)
    assert said(project, "e:ana") == [f"orcidId {ORCID}", "type Person", "wrote paper"]
    assert "knows ana" in said(project, "e:x")
    assert not [line for line in project.export() if "/a-" in line or "/mail>" in line or "/a>" in line]
    assert (said(project, "e:title"), said(project, "e:lab")) == (["title Dr"], ["label Lab"])

    matching(project, *authors, email, shared, rules=[rule(keep="both")])
    assert said(project, "e:ana")[:2] == ["ARG_2000028 a-card", "label Quillfeather, A"]


def test_a_known_entity_gains_the_label_that_it_lacks(project):
    matching(project, person("b", "Bo", "Thistlewick"), staff=[STAFF[1].replace('rdfs:label "Thistlewick, Bo" ;', "")])
    assert said(project, "e:bo") == ["label Thistlewick, Bo", "type Person"]
    write(project, "hr.ttl", *STAFF)
    project.sync()
    assert said(project, "e:bo") == ["type Person"]


def test_the_other_actions(project):
    author = person("b", "Bo", "Thistlewick")
    matching(project, author, rules=[rule(action="export")])
    untouched = project.export("papers")
    assert "http://e/b,http://e/bo,," in project("review", "export", "-", "--links").out
    assert not [line for line in untouched if "/bo>" in line]

    matching(project, author, rules=[rule(link=["e:wroteAs", "e:is"])])
    assert sorted(set(project.export("papers")) - set(untouched)) == [
        "<http://e/b> <http://e/is> <http://e/bo> <http://e/graph/papers> .",
        "<http://e/bo> <http://e/wroteAs> <http://e/b> <http://e/graph/papers> .",
    ]


def test_subclasses_count_wherever_they_are_stated(project):
    project.configure(papers={"from": "papers.ttl", "match": [rule()]}, hr="hr.ttl", core="core.ttl")
    write(project, "hr.ttl", person("bo", "Bo", "Thistlewick", kind=":Emeritus").replace('"Bo"', '"Bo"@en-US'))
    write(project, "papers.ttl", person("b", "Bo", "Thistlewick"))
    write(project, "core.ttl", ":Emeritus rdfs:subClassOf :Faculty .")
    for _ in range(2):
        note = project.sync()["notes"][-1]
        assert "selects nothing in hr: no entity is of foaf:Person" in note
        assert "<http://e/Emeritus>" in note
    write(project, "core.ttl", ":Emeritus rdfs:subClassOf :Faculty . :Faculty rdfs:subClassOf foaf:Person .")
    assert project.sync()["notes"] == [
        f"Match rule 1 finds no value for 'orcid' in {where}. Check the field's path."
        for where in ("this source", "hr")
    ]
    assert links(project) == {"b": "bo"}


def test_the_people_of_vivos_sample_data(project, real_data):
    for name in ("vivo.owl", "sample-data.n3"):
        shutil.copy(real_data / "harvest/vivo" / name, project.folder)
    project.configure(core="vivo.owl", hr="sample-data.n3", papers={"from": "papers.ttl", "match": [rule()]})
    write(project, "papers.ttl")
    project.sync()
    people = project.select(f"SELECT ?a ?b ?c {{ ?a {NAME}givenName ?b ; {NAME}familyName ?c }}")
    write(project, "papers.ttl", *(person(f"p{i}", given, family) for i, (_, given, family) in enumerate(people)))
    project.sync()
    assert len(people) == 7
    assert links(project) == {f"p{i}": iri for i, (iri, _, _) in enumerate(people)}


def test_an_earlier_rules_links_are_evidence(project):
    def post(key, holder):
        return f":{key} a :Post ; rdfs:label 'Professor' ; vivo:relates :{holder} ."

    posts = rule(type="e:Post", fields={"title": "rdfs:label", "holder": "vivo:relates"})
    staff = [*STAFF, *(post(f"{name}-post", name) for name in ("ana", "bo", "john", "jane"))]
    authors = person("b", "Bo", "Thistlewick"), post("p1", "b"), person("j", "J", "Marrowgate"), post("p2", "j")
    matching(project, *authors, staff=staff, rules=[rule(), posts])
    assert links(project) == {"b": "bo", "p1": "bo-post"}
    project("review", "accept", "e:j", "e:jane")
    project.sync()
    assert links(project) == {"b": "bo", "p1": "bo-post", "j": "jane", "p2": "jane-post"}


def test_coauthors_and_accepted_links_are_evidence(project):
    def paper(key, *authors):
        return "".join(f":{key}-{each} vivo:relates :{key}, :{each} ." for each in authors)

    fields = FIELDS | {"coauthors": f"^vivo:relates/vivo:relates/^vivo:relates/vivo:relates/{NAME}familyName"}
    team = [person(f"{name}{i}", "Pat", name) for i in (1, 2) for name in ("Brackenwold", "Fernhollow")]
    papers = [paper(f"w{i}", f"j{i}", f"Brackenwold{i}", f"Fernhollow{i}") for i in (1, 2)]
    authors = [person(f"j{i}", "J", "Marrowgate") for i in (1, 2)]
    matching(project, *authors, *team, *papers, rules=[rule(fields=fields)])
    assert links(project) == {}
    project("review", "accept", "e:j1", "e:jane")
    project.sync()
    assert links(project) == {"j1": "jane", "j2": "jane"}


def test_a_source_against_itself(project):
    copies = [person(f"p{i}", "Bo", "Thistlewick", f":wrote :w{i}") for i in range(9, 40)]
    others = [person("j", "J", "Marrowgate"), *STAFF[2:], STAFF[0], STAFF[0].replace(":ana", ":q1")]
    matching(project, *copies, *others, *strangers("s", 40), rules=[rule(against="papers")])
    assert links(project) == {f"p{i}": "p9" for i in range(10, 40)} | {"ana": "q1"}
    assert len([each for each in said(project, "e:p9") if each.startswith(("label", "ARG"))]) == 2
    assert {frozenset(each) for each in pairs(project)} == {frozenset(("j", each)) for each in ("jane", "john")}

    project("review", "accept", "e:j", "e:john")
    project("review", "reject", "e:q1", "e:ana")
    project.sync()
    assert {key: to for key, to in links(project).items() if to != "p9"} == {"j": "john"}


def test_an_explicit_rule_takes_the_best_pair_over_its_threshold(project):
    fields = {
        name: {"path": FIELDS[name], "scorer": "NormalizedLevenshteinDifference", "weight": weight}
        for name, weight in (("given", 0.3), ("family", 0.5))
    }
    staff = person("john", "John", "Smith"), person("jon", "Jon", "Smith"), person("ann", "Ann", "Lee")
    authors = person("a", "Jon", "Smith"), person("b", "Anna", "Lee"), person("c", "Eve", "Lee")
    matching(project, *authors, staff=staff, rules=[rule(fields=fields, threshold=0.7)])
    found = project("review", "--links", "--json").json["reviews"]
    assert [(each["existing"], each["score"]) for each in found] == [("http://e/jon", 0.8), ("http://e/ann", 0.725)]


def test_a_minted_iri_stays_through_a_link_and_returns_after_it(project):
    minted = f"<http://e/individual/n{hashlib.sha256(b'http://e/x').hexdigest()[:20]}>"
    author = person("x", "Hal", "Brackenwold"), ":paper :by :x, :bo . :bo a foaf:Person ."
    matching(project, *author, steps=["change_namespace"])
    before = sorted(project.export("papers"))
    assert said(project, "e:paper") == ["by bo", f"by {minted[21:-1]}"]

    write(project, "hr.ttl", *STAFF, person("hal", "Hal", "Brackenwold"))
    assert [each["status"] for each in project("sync", "hr", "--json").json["sources"]] == ["changed", "changed"]
    assert sorted(line.rpartition(" <http://e/graph")[0] for line in project.export() if minted in line) == [
        f"<http://e/hal> {SAME_AS} {minted}",
        f"{minted} {SAME_AS} <http://e/hal>",
    ]
    assert project("why", minted, "--json").json["minted_for"] == "http://e/x"

    write(project, "hr.ttl", *STAFF)
    project("sync", "hr")
    assert sorted(project.export("papers")) == before


def test_other_links_are_no_deletion_but_a_short_file_is(project):
    staff, authors = strangers("k", 149), strangers("a", 149)
    matching(project, *authors, staff=staff, rules=[rule(action="export")])
    plain = sorted(project.export())
    assert matching(project, *authors, staff=staff)["matching"]["linked"] == 149

    write(project, "papers.ttl", *authors[:50])
    assert project.sync(code=3)["status"] == "held"
    write(project, "papers.ttl", *authors)
    project.configure(hr="hr.ttl", papers="papers.ttl")
    assert project.sync()["status"] == "changed"
    assert project.sync("--force")["status"] == "unchanged"
    assert sorted(project.export()) == plain


def test_only_what_changed_is_scored(project):
    staff, authors = strangers("k", 149), strangers("a", 149)
    assert matching(project, *authors[:-1], staff=staff)["matching"]["scored"] == 148
    write(
        project,
        "papers.ttl",
        *authors[1:-2],
        authors[-2].replace('familyName "F', 'familyName "Ph'),
        authors[-1],
        ":a5 :p 2 .",
    )
    assert project.sync()["matching"] == {"linked": 148, "reviews": 0, "scored": 2}
    write(project, "hr.ttl", *staff, ":k7 :room 12 .")
    assert project.sync()["matching"]["scored"] == 0
    project("review", "reject", "e:a9", "e:k9")
    assert project.sync()["matching"] == {"linked": 147, "reviews": 0, "scored": 1}
    assert project.sync("--relearn")["matching"] == {"linked": 147, "reviews": 0, "scored": 148}


def test_a_rollback_stands_against_decisions(project):
    matching(project, person("j", "J", "Marrowgate"))
    first = sorted(project.export())
    project("review", "accept", "e:j", "e:jane")
    project.sync()
    project("rollback", "papers", "1")
    assert (project.sync()["status"], sorted(project.export()), links(project)) == ("unchanged", first, {})
    write(project, "papers.ttl", person("j", "J", "Marrowgate", ":p 1"))
    project.sync()
    assert said(project, "e:jane") == ["p 1", "type Person"]


def test_a_path_does_not_branch_through_a_hub(project):
    def member(key, given, unit):
        return person(key, given, "Marrowgate", f":in :{unit}")

    crowd = [f":m{i} :in :all ; rdfs:label 'M{i}' ." for i in range(200)]
    fields = FIELDS | {"colleagues": "e:in/^e:in/rdfs:label"}
    authors = member("a", "John", "all"), member("b", "Jane", "few"), ":c :in :few ; rdfs:label 'C' .", *crowd
    matching(project, *authors, rules=[rule(fields=fields)])
    found = project("review", "--links", "--json").json["reviews"]
    assert {each["incoming"]: each["fields"][-1]["incoming"] for each in found} == {
        "http://e/a": None,
        "http://e/b": "C",
    }


@pytest.mark.parametrize(
    "path",
    [
        "e:a/e:b/e:v",
        "e:a / (e:z | e:b) / <http://e/v>",
        "^(^e:b/^e:a)/e:v",
        "(e:a|e:b)+/e:v",
        "e:z?/e:a/e:b*/e:v",
        "^e:back/e:v",
        "http://e/direct",
    ],
)
def test_property_paths(project, path):
    shape = """:x a foaf:Person ; :a [ :b :n ] ; :direct 'Q"u\\\\ill'@en . :n :v 'Q"u\\\\ill' ; :b :n ; :back :x ."""
    field = {"path": path, "against_path": "rdfs:label", "scorer": "EqualityTest"}
    staff = [""":k a :Staff ; rdfs:label 'Q"u\\\\ill' ."""]
    matching(project, shape, staff=staff, rules=[rule(fields={"name": field}, threshold=1, against_type="e:Staff")])
    [link] = project("review", "--links", "--json").json["reviews"]
    assert link["fields"] == [{"field": "name", "incoming": 'Q"u\\ill', "existing": 'Q"u\\ill', "weight": 1}]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"against": "rh"}, "There is no source 'rh'."),
        ({"type": "fof:Person"}, "Did you mean 'foaf'?"),
        ({"type": []}, "Name at least one"),
        ({"treshold": 1}, "Did you mean 'threshold'?"),
        ({"threshold": 1}, "The field 'given' has no scorer"),
        ({"threshold": 8, "fields": {"a": {"path": "e:a", "scorer": "name"}}}, "no pair can reach"),
        ({"action": "link"}, "takes 'link: [PREDICATE"),
        ({"fields": {"a": "name"}}, "'name' is no IRI"),
        ({"fields": {"a": "e:a e:b"}}, "Put '/' between"),
        ({"fields": {"a": "(e:a/e:b"}}, "A ')' is missing"),
        ({"fields": {"a": "e:a/"}}, "ends too early"),
        ({"fields": {"a": "(" * 5000}}, "limit of 100"),
        ({"fields": {"a": "http://e/a/http://e/b"}}, "between '<' and '>'"),
        ({"fields": {"a": {"path": "e:a", "scorer": "identifer"}}}, "Did you mean 'identifier'?"),
        ({"fields": {"a": {"path": "e:a", "wieght": 1}}}, "Did you mean 'weight'?"),
    ],
)
def test_a_wrong_rule_is_named(project, settings, message):
    project.configure(hr="hr.ttl", papers={"from": "papers.ttl", "match": [rule(**settings)]})
    error = project("sync", code=2).err
    assert message in error
    assert "stook.yaml, line " in error


def test_sources_cannot_be_matched_against_each_other(project):
    project.configure(**{a: {"from": "a.ttl", "match": [rule(against=b)]} for a, b in ("ab", "ba")})
    assert "wait for each other" in project("sync", code=2).err


@pytest.mark.parametrize(("name", "least"), [("febrl4", 0.999), ("dblp_acm", 0.99), ("historical_50k", 0.965)])
def test_quality_through_a_sync(project, real_data, name, least):
    write_project(tables := real_data / "linkage" / name, project.folder)
    project.sync()
    project("review", "export", "--links", sheet := project.folder / "links.csv")
    assert quality(tables, sheet)[1] >= least

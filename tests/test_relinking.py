"""Where links meet the guard, other rules, other matched sources, and the commands that settle a run."""

import pytest

from vivo import links, pairs, person, rule, strangers, write

ORCID = 'vivo:orcidId "0000-0002-1825-0097"'
ANA, BO = person("ana", "Ana", "Quillfeather", ORCID), person("bo", "Bo", "Thistlewick")
STAFF = [ANA, BO, person("john", "John", "Marrowgate"), person("jane", "Jane", "Marrowgate")]
BY_LABEL = rule(fields={"n": {"path": "rdfs:label", "scorer": "EqualityTest"}}, threshold=1)


def matching(project, *authors, staff=STAFF, rules=None, code=0, **settings):
    project.configure(hr="hr.ttl", papers={"from": "papers.ttl", "match": rules or [rule()], **settings})
    write(project, "hr.ttl", *staff)
    write(project, "papers.ttl", *authors)
    return project.sync(code=code)


def graph(project, source, word=""):
    tail = f" <http://e/graph/{source}> ."
    return sorted(each.removesuffix(tail) for each in project.export() if each.endswith(tail) and word in each)


def test_a_blanked_name_column_is_held(project):
    staff, authors = strangers("k", 149), strangers("a", 149)
    authors = [f"{each} :w{i} :by :a{i} ." for i, each in enumerate(authors)]
    assert matching(project, *authors, staff=staff)["matching"]["linked"] == 149
    write(project, "papers.ttl", *(f":a{i} a foaf:Person . :w{i} :by :a{i} ." for i in range(149)))
    report = project.sync(code=None)
    assert report["status"] == "held", report


@pytest.mark.parametrize("change", ["typo", "to"])
def test_minted_iris_do_not_vanish_unannounced(project, change):
    authors = strangers("a", 149)
    matching(project, *authors, steps=["change_namespace"])
    assert len(graph(project, "papers", "individual/n")) > 149
    rules, steps = [rule()], ["change_namespace"]
    if change == "typo":
        rules = [rule(type="foaf:Persn")]
    else:
        steps = [{"use": "change_namespace", "to": "http://elsewhere/"}]
    report = matching(project, *authors, rules=rules, steps=steps, code=None)
    assert report["held_because"] == ["149 of 149 subjects (100%) would lose the IRI that they were minted"]


def test_a_correction_that_links_is_not_held(project):
    staff = strangers("k", 149)
    wrong = [f':a{i} a foaf:Person ; rdfs:label "unknown {i}" .' for i in range(149)]
    matching(project, *wrong, staff=staff, rules=[BY_LABEL])
    labels = [each.split('"')[1] for each in staff]
    write(project, "papers.ttl", *(f':a{i} a foaf:Person ; rdfs:label "{labels[i]}" .' for i in range(149)))
    outcome = project("sync", code=None)
    assert outcome.code == 0, outcome.out


def test_a_blank_node_never_leads_a_group(project):
    iri = "<https://vivo.example.edu/individual/person-ana-quillfeather>"
    said = 'a foaf:Person ; rdfs:label "Quillfeather, Ana"'
    matching(
        project,
        f"{iri} {said} ; :room 1 .",
        f":w :by [ {said} ] .",
        rules=[rule(against="papers", fields={"name": "rdfs:label"})],
    )
    assert graph(project, "papers", iri), graph(project, "papers")


def test_a_known_iri_is_not_merged_away(project):
    staff = [person("staff-17", "Ana", "Quillfeather"), BO]
    authors = [person("staff-17", "Ana", "Brackenwold", ":wrote :w1"), person("x", "Ana", "Brackenwold")]
    authors.append(person("y", "Ana", "Quillfeather", ":wrote :w2"))
    matching(project, *authors, staff=staff, rules=[rule(against=["hr", "papers"])])
    assert [each.split()[0] for each in graph(project, "papers", "wrote")] == ["<http://e/staff-17>"] * 2


def test_a_link_onward_from_a_known_iri_is_as_in_a_fresh_sync(project, tmp_path):
    rules = [BY_LABEL, BY_LABEL | {"against": "registry"}]
    project.configure(hr="hr.ttl", registry="registry.ttl", papers={"from": "papers.ttl", "match": rules})
    ana = 'a foaf:Person ; rdfs:label "Ana"'
    write(project, "hr.ttl", f":k {ana} .")
    write(project, "registry.ttl", f":r {ana} .")
    write(project, "papers.ttl", f":a {ana} ; :wrote :w .")
    project.sync()
    write(project, "papers.ttl", f":a {ana} ; :wrote :w . :k {ana} .")
    project.sync()
    fresh = project.fresh_copy(tmp_path / "fresh")
    fresh.sync()
    assert graph(project, "papers") == graph(fresh, "papers")


def chain(project, against=("papers",)):
    project.configure(
        hr="hr.ttl",
        papers={"from": "papers.ttl", "match": [rule()]},
        grants={"from": "grants.ttl", "match": [rule(against=list(against))]},
    )


def test_a_chain_still_finds_a_linked_entity(project):
    chain(project)
    write(project, "hr.ttl", ANA)
    write(project, "papers.ttl", person("b", "Bo", "Thistlewick"), person("c", "Cy", "Brackenwold"))
    write(project, "grants.ttl", person("g", "Bo", "Thistlewick"))
    project.sync()
    assert links(project) == {"g": "b"}
    write(project, "hr.ttl", ANA, BO)
    project.sync()
    assert links(project) == {"b": "bo", "g": "bo"}


def test_in_a_chain_the_professor_gains_no_second_label(project):
    chain(project)
    write(project, "hr.ttl", *STAFF)
    write(project, "papers.ttl", person("a", "Ana", "Quillfeather", ORCID))
    write(project, "grants.ttl", person("g", "A", "Quillfeather", ORCID))
    project.sync()
    assert links(project) == {"a": "ana", "g": "ana"}
    assert project.select("SELECT ?l { e:ana rdfs:label ?l }") == [("Quillfeather, Ana",)]


@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_a_decision_follows_a_known_entity_that_is_renamed(project, verdict):
    chain(project, ["hr", "papers"])
    write(project, "hr.ttl", ANA)
    write(project, "papers.ttl", person("b", "Bo", "Thistlewick"))
    write(project, "grants.ttl", person("g", *(("Bo", "Thistlewick") if verdict == "reject" else ("Rob", "Other"))))
    project.sync()
    project("review", verdict, "e:g", "e:b")
    project.sync()
    write(project, "hr.ttl", ANA, BO)
    project.sync()
    assert links(project) == {"b": "bo"} | ({"g": "bo"} if verdict == "accept" else {})


def test_an_acceptance_beats_an_earlier_rule(project):
    authors = [person("b", "Bo", "Thistlewick"), person("x", "Robert", "Other")]
    matching(project, *authors, rules=[rule(against=["hr", "papers"])])
    project("review", "accept", "e:b", "e:x")
    project.sync()
    assert links(project) == {"b": "x"}


def test_a_linked_entity_is_not_in_review(project):
    by_mail = rule(fields={"m": {"path": "foaf:mbox", "scorer": "EqualityTest"}}, threshold=1)
    staff = [*STAFF, ':jane foaf:mbox "j@e" .']
    report = matching(project, person("j", "J", "Marrowgate", 'foaf:mbox "j@e"'), staff=staff, rules=[rule(), by_mail])
    assert links(project) == {"j": "jane"}
    assert (pairs(project), report["matching"]["reviews"]) == ([], 0)


def test_a_prune_leaves_no_dangling_link(project):
    matching(project, person("b", "Bo", "Thistlewick"))
    write(project, "staff.ttl", ANA)
    project.configure(staff="staff.ttl", papers={"from": "papers.ttl", "match": [rule(against="staff")]})
    project("sync", "--prune", "hr")
    assert not graph(project, "hr")
    assert links(project) == {}


def test_a_discard_lets_links_follow(project):
    authors = [person("b", "Bo", "Thistlewick"), *strangers("a", 30)]
    matching(project, *authors)
    write(project, "papers.ttl", authors[0])
    project.sync(code=3)
    write(project, "hr.ttl", ANA, *STAFF[2:])
    project("sync", "hr")
    project("discard", "papers")
    assert links(project) == {}


def test_a_long_list(project):
    listed = " ".join(f'"Name{i}"' for i in range(400))
    rules = [
        rule(
            type="e:Work", fields={"last": {"path": "e:by/rdf:rest*/rdf:first", "scorer": "EqualityTest"}}, threshold=1
        )
    ]
    matching(project, f":w a :Work ; :by ({listed}) .", staff=[':k a :Work ; :by ("Name399") .'], rules=rules)
    assert links(project) == {"w": "k"}


def test_a_dry_run_says_that_links_may_follow(project):
    matching(project, person("b", "Bo", "Thistlewick"))
    write(project, "hr.ttl", ANA, *STAFF[2:])
    [note] = project("sync", "--dry-run", "--json").json["sources"][0]["notes"]
    assert "in papers may follow" in note


def test_links_that_return_after_a_rollback_are_not_held(project):
    staff, authors = strangers("k", 49), strangers("a", 49)
    matching(project, *authors, staff=staff, rules=[rule(action="export")])
    matching(project, *authors, staff=staff)
    project("rollback", "papers", "1")
    write(project, "papers.ttl", *authors, ":z :p 1 .")
    assert project.sync(code=None)["status"] == "changed"


def test_check_sees_too_many_states(project):
    fields = {f"f{i}": "/".join(f"e:p{i}_{j}" for j in range(25)) for i in range(45)}
    project.configure(hr="hr.ttl", papers={"from": "papers.ttl", "match": [rule(fields=fields)]})
    write(project, "hr.ttl", BO)
    write(project, "papers.ttl", ANA)
    assert "too long or repeat" in project("check", code=2).err


def test_a_sheet_has_no_formula_where_semicolons_part_cells(project):
    said = 'a foaf:Person ; rdfs:label "Smith;=2+2;x" .'
    matching(project, f":a {said}", staff=[f":k1 {said}", f":k2 {said}"], rules=[BY_LABEL])
    project("review", "export", project.folder / "o.csv")
    assert ";=2+2;" not in (project.folder / "o.csv").read_text()


def test_failed_sources_are_rematched_in_order(project):
    sources = {"papers": "hr", "grants": "papers", "talks": "grants"}
    rules = {name: [BY_LABEL | {"against": other, "keep": "both"}] for name, other in sources.items()}
    project.configure(hr="hr.ttl", **{name: {"from": f"{name}.ttl", "match": rules[name]} for name in sources})
    for name in ("hr", *sources):
        write(project, f"{name}.ttl", f':{name} a foaf:Person ; rdfs:label "Ana" .')
    project.sync()
    write(project, "hr.ttl", ':hr2 a foaf:Person ; rdfs:label "Ana" .')
    project.remove("papers.ttl"), project.remove("talks.ttl")
    project("sync", code=1)
    assert links(project) == dict.fromkeys(sources, "hr2")


def test_a_note_is_given_once(project):
    notes = matching(project, rules=[rule(against=["hr", "papers"])])["notes"]
    assert len(notes) == len(set(notes))


def posts(side, *held):
    return [
        f":{side}{i} a :Post ; rdfs:label '{title}' ; vivo:relates :{who}, :unit ."
        for i, (who, title) in enumerate(held)
    ]


@pytest.mark.parametrize("count", [5, 30])
def test_a_position_is_identified_by_its_holder(project, count):
    titles = ["Professor", "Professor", "Assistant Professor of Rare Things", "Chair", "Professor"] * (count // 5)
    staff, authors = strangers("k", 2 * count)[:count], strangers("a", 2 * count)
    staff += posts("q", *((f"k{i}", title) for i, title in enumerate(titles)))
    held = [("a0", "Professor"), ("a1", "professor"), ("a3", titles[2]), (f"a{count}", titles[2])]
    rules = [rule(), rule(type="e:Post", fields={"title": "rdfs:label", "holder": "vivo:relates"})]
    matching(project, *authors, *posts("p", *held), staff=staff, rules=rules)
    assert {key: to for key, to in links(project).items() if key[0] == "p"} == {"p0": "q0", "p1": "q1"}


def test_an_accepted_entity_is_nobody_else_when_its_own_leaves(project):
    matching(project, person("j", "John", "Marrowgate"), staff=[*STAFF, person("john2", "John", "Marrowgate")])
    project("review", "accept", "e:j", "e:john2")
    write(project, "hr.ttl", *STAFF)
    project.sync()
    assert (links(project), pairs(project)[-1]) == ({}, ("j", "john"))


@pytest.mark.parametrize(
    ("known", "incoming", "is_linked"),
    [
        (("Yan", "Li"), ("Yan", "Liu"), False),
        (("Maria", "Rossi"), ("Mario", "Rossi"), False),
        (("David A", "Brown"), ("David B", "Brown"), False),
        (("Daniel", "Okafor"), ("", "Okafor"), False),
        (("Daniel", "Okonkwo"), ("Daniel", "Okonkow"), True),
    ],
)
def test_among_few_a_short_name_that_differs_is_reviewed(project, known, incoming, is_linked):
    matching(project, person("a", *incoming), person("b", "Bo", "Thistlewick"), staff=[*STAFF, person("k", *known)])
    assert ("a" in links(project), ("a", "k") in pairs(project)) == (is_linked, not is_linked)


def test_the_fullest_duplicate_gives_the_names_and_the_first_the_iri(project):
    twins = person("a", "A", "Quillfeather", ORCID), person("later", "Ana", "Quillfeather", ORCID)
    matching(project, *twins, rules=[rule(against="papers")])
    names = "SELECT * { GRAPH <http://e/graph/papers> { e:a rdfs:label ?a ; obo:ARG_2000028/vcard:hasName ?b } }"
    assert project.select(names) == [("Quillfeather, Ana", "http://e/later-name")]


def test_one_author_among_several_does_not_identify_a_work(project):
    titles = [f"On the {name.split(chr(34))[1]} of things" for name in strangers("t", 8)]
    known = [f':k{i} a :Work ; rdfs:label "{title}" ; :by :ana, :john .' for i, title in enumerate(titles)]
    works = [f':w{i} a :Work ; rdfs:label "{title}" ; :by :b .' for i, title in enumerate(titles)]
    rules = [rule(), rule(type="e:Work", fields={"title": "rdfs:label", "authors": "e:by"})]
    matching(project, person("b", "Bo", "Thistlewick"), *works, staff=[*STAFF, *known], rules=rules)
    assert links(project) == {"b": "bo"} | {f"w{i}": f"k{i}" for i in range(8)}

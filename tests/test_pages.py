"""Pages of diff, why, search and reviews: they add up to the whole, and an index changes nothing but their cost."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from unittest import mock

import pytest

from stook.errors import StookError, UsageError
from stook.reports import Verdict
from stook.tables.engine import Engine
from stook_services.app import Stook
from stook_services.app.indexes import cache
from stook_services.app.indexes.statements import StatementsIndex
from support import Project
from vivo import person, rule, write

NAMED = """
:ana a foaf:Person ; rdfs:label "Quill, Ana" ; foaf:givenName "Ana" ; foaf:familyName "Quill" ; :rank :senior .
:prize a obo:X_01 ; rdfs:label "The Ana Quill Prize" . obo:X_01 rdfs:label "award" .
:anabel rdfs:label "Anabel" . :plain rdfs:label "ANA" . :li rdfs:label "王小明" .
:jose rdfs:label "José O'Muñoz-Straße" ; skos:altLabel "Pepe" .
:carded obo:ARG_2000028 :card . :card vcard:hasName :name .
:name vcard:givenName "Zed" ; vcard:familyName "Yarrow" ; rdfs:label "Zed's name" .
:senior a :Rank . :ana :seat [ :row 3 ] ; :knows :ana .
"""
CROWD = [f':m{i:03} a :Member ; rdfs:label "Member {i:03}" . :hub :has :m{i:03} .' for i in range(130)]


def without_the_record():
    """Within it, only indexes can answer."""
    return mock.patch.object(Engine, "rows", side_effect=AssertionError("the record was read"))


def unindexed():
    return mock.patch.object(cache.Cache, "read", return_value=None)


def outcome(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except StookError as error:
        return str(error)


def found(stook, text, **options):
    return [hit.short.removeprefix("e:") for hit in stook.search(text, **options).hits]


def started(project, keep="all", **sources):
    project.configure({"store": False, "keep": keep}, **sources)
    return Stook(project.folder)


def grow(project, stook, *sizes):
    """A version for each."""
    for size in sizes:
        write(project, "a.ttl", *(f":s :p {number} ; rdfs:label 'Same' ." for number in range(1, size + 1)))
        stook.sync()


def cached(project):
    return {each.parent.name: each.stat().st_mtime_ns for each in project.folder.glob(".stook/cache/*/index.db")}


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pages"))
    write(project, "named.ttl", NAMED)
    write(project, "crowd.ttl", *CROWD, ":hub :honours :prize , :li . :post :relates :ana ; rdfs:label 'Chair' .")
    with started(project, named="named.ttl", crowd="crowd.ttl") as stook:
        stook.sync()
        stook.warm()
        yield stook


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ana", ["plain", "ana", "anabel", "prize"]),
        ("QUI an", ["ana", "prize"]),
        ("strasse  JOSE", ["jose"]),
        ("omuñ", ["jose"]),
        ("pepe", ["jose"]),
        ("小明", ["li"]),
        ("yar zed", ["carded"]),
        ("uill", []),
        ('"*', []),
        ("ana\0 AND \ud800", []),
        ("e:jose", ["jose"]),
        (" <http://e/senior> ", ["senior"]),
        ("http://e/Rank", ["Rank"]),
        ("e:nobody", []),
    ],
)
def test_search(warm, text, expected):
    with without_the_record():
        assert found(warm, text) == expected


def test_a_hit_says_what_it_is(warm):
    assert [(hit.label, hit.kind) for hit in warm.search("quill").hits] == [
        ("Quill, Ana", "person"),
        ("The Ana Quill Prize", "award"),
    ]
    assert Project(warm.project.folder)("search", "quill", "--limit", 1).lines[2:] == [
        "Quill, Ana  person  e:ana",
        "... and more. Add a word, or list them all with --limit 0.",
    ]
    with pytest.raises(UsageError, match="1,000 characters"):
        warm.search("a " * 600)
    with pytest.raises(UsageError, match="below 0"):
        warm.search("a", offset=-1)


def test_pages_of_hits_add_up(warm):
    pages = [warm.search("m", limit=65, offset=offset) for offset in (0, 65, 130, 10**30)]
    assert [page.more for page in pages] == [True, False, False, False]
    assert [hit for page in pages for hit in page.hits] == warm.search("m", limit=None).hits


@pytest.mark.parametrize("name", ["e:hub", "e:Member", "e:ana"])
def test_pages_of_statements_add_up(warm, name):
    whole = warm.why(name, None)
    with without_the_record():
        pages = {offset: warm.why(name, 60, offset=offset) for offset in (0, 60, 120, 180)}
    for field in ("statements", "references"):
        assert [each for page in pages.values() for each in getattr(page, field)] == getattr(whole, field)
        for offset, page in pages.items():
            assert getattr(page, f"{field}_left_out") == len(getattr(whole, field)[offset + 60 :])
    with unindexed():
        assert warm.why(name, 60, offset=60) == pages[60]


def test_why_speaks_in_labels_and_reaches_blank_nodes(warm):
    ana = warm.why("e:ana")
    assert (ana.label, [each.subject_text for each in ana.references]) == ("Quill, Ana", ["Chair"])
    seat = warm.why(next(each.object for each in ana.statements if each.name == "seat"))
    assert (seat.statements[0].text, seat.references[0].subject_text) == ("3", "Quill, Ana")
    assert "Nothing in the graph" in outcome(warm.why, "e:" + "\0'" * 2000)


def test_pages_of_a_change_add_up(warm):
    with without_the_record():
        pages = [warm.diff("crowd", limit=50, offset=offset) for offset in (0, 50, 100, 150)]
    assert [page.entities_left_out for page in pages] == [83, 33, 0, 0]
    paged = {each.short: each for page in pages for each in page.entities}
    whole = {each.short: each for each in warm.diff("crowd", limit=None).entities}
    assert list(paged) == list(whole)
    assert [name for name in whole if paged[name] != whole[name]] == ["e:hub"]
    assert (paged["e:hub"].added, paged["e:hub"].facts_left_out) == (whole["e:hub"].added[:100], 32)
    assert (paged["e:ana"].label, paged["e:ana"].parts[0].label) == ("Quill, Ana", "Chair")
    with unindexed(), Stook(warm.project) as once:
        assert once.diff("crowd", limit=50, offset=100) == pages[2]


def test_an_entity_with_many_parts_says_how_many_are_left_out(project):
    project.configure({"store": False}, a="a.ttl")
    write(project, "a.ttl", *(f":box :holds [ :p {i} ; :q {i} ] ." for i in range(120)))
    project.sync()
    assert (
        "  ... and 20 more facts and 70 more parts. List them all with --limit 0."
        in project("diff", "a", "--limit", 5).lines
    )
    assert len(project("diff", "a", "--limit", 0, "--json").json["entities"][0]["parts"]) == 120
    project("why", "e:box")
    assert not (project.folder / ".stook/cache").exists()


def test_a_held_run_shows_its_losses_first(project):
    write(project, "a.ttl", *CROWD[:60])
    with started(project, a="a.ttl") as stook:
        stook.sync()
        write(project, "a.ttl", CROWD[0], ":new rdfs:label 'A new one' .")
        [held] = stook.sync().sources
        [dry] = stook.sync(dry_run=True).sources
        stook.warm()
        with without_the_record():
            for run in (None, held.run, dry.run):
                changes = [each.change for each in stook.diff("a", run=run, limit=100).entities]
                assert changes == ["removed"] * 59 + ["added", "changed"]


def test_indexes_follow_every_kind_of_commit(project):
    ana, bob = person("ana", "Ana", "Quill", ":knows :bob"), person("bob", "Bob", "Reed")
    card = ":x obo:ARG_2000028 :c . :c vcard:hasName :n ."

    def answers(stook):
        return [outcome(stook.why, f"e:{name}", 20) for name in ("ana", "bob", "other")]

    def follows(*hits):
        with unindexed():
            expected = answers(stook)
        assert answers(stook) == expected  # before the index has caught up
        with mock.patch("stook_services.app.warming._SOURCES", 0):
            stook.warm()
        with without_the_record():
            assert answers(stook) == expected
            assert sorted(hit.label for hit in stook.search("").hits) == list(hits)
        assert (project.folder / ".stook/cache/statements/index.db").samefile(first)

    write(project, "a/1.ttl", ana, bob)
    write(project, "b.ttl", card)
    with started(project, a={"from": "a", "guard": False}, b={"from": "b.ttl", "guard": False}) as stook:
        stook.sync()
        stook.warm()
        (first := project.folder / "first").hardlink_to(project.folder / ".stook/cache/statements/index.db")
        write(project, "a/2.ttl", ana)  # another document, but no other quad
        stook.sync()
        follows("Quill, Ana", "Reed, Bob")
        write(project, "a/1.ttl", ":n vcard:familyName 'Carded' .")
        stook.sync()
        follows("Carded", "Quill, Ana")
        write(project, "b.ttl", ":ana :knows :bob . :n rdfs:label 'No card' .")
        stook.sync()
        stook.rollback("a", 1)
        follows("No card", "Quill, Ana", "Reed, Bob")
        stook.rollback("a", 2)
        stook.rollback("a", 1)
        follows("No card", "Quill, Ana", "Reed, Bob")
        assert {each.version for each in stook.why("e:bob").statements} == {5}
        project.configure({"store": False}, b="b.ttl")
        stook.sync(prune=True, accept=True)
        follows("No card")


def test_indexes_have_only_what_gc_keeps(project):
    def origins():
        return [(each.version, each.or_earlier) for each in stook.why("e:s").statements[1:]]

    with started(project, keep=2, a="a.ttl") as stook:
        grow(project, stook, 1, 2, 3, 4)
        stook.warm()
        before = cached(project)
        shutil.copytree(project.folder / ".stook/cache", project.folder / "elsewhere")
        stook.gc()
        assert cached(project).items() < before.items()
        assert sorted(name[:6] for name in cached(project)) == ["change", "change", "entiti", "links"]
        kept = cached(project).keys()
        assert origins() == [(3, True), (3, True), (3, False), (4, False)]
        # As a gateway has it, that did not run the gc.
        shutil.copytree(project.folder / "elsewhere", project.folder / ".stook/cache", dirs_exist_ok=True)
        stook.warm()
        assert cached(project)["entities"] == before["entities"]
        assert cached(project).keys() == kept | {"statements"}
        with without_the_record():
            assert origins() == [(3, True), (3, True), (3, False), (4, False)]
            assert stook.diff("a", 4, 3, limit=20).removed == 1


def test_a_change_is_arranged_by_the_next_version_of_each_other_source(project, shared_state):
    def commit(*statements):
        write(project, "b.ttl", *statements)
        stook.sync()

    write(project, "a.ttl", ":post :of :ana .")
    with started(project, a="a.ttl", b={"from": "b.ttl", "guard": False, "after": ["a"]}) as stook:
        commit(":ana a foaf:Person .")
        commit(":bob a foaf:Person .")
        assert [each.short for each in stook.diff("a", limit=5).entities if each.parts] == ["e:ana"]


def test_gc_does_not_wait_for_an_index(project, monkeypatch):
    build, collected = StatementsIndex.build, []

    def overtaken(derived, *arguments):
        if not collected:
            entries = derived.commit.entries()
            monkeypatch.setattr(derived.commit, "entries", lambda _: entries)
            collected.extend(threads.submit(stook.gc).result(30).versions)
        build(derived, *arguments)

    monkeypatch.setattr(StatementsIndex, "build", overtaken)
    with ThreadPoolExecutor() as threads, started(project, keep=1, a="a.ttl") as stook:
        grow(project, stook, 1, 2, 3)
        stook.warm()
        with without_the_record():
            assert (len(collected), {each.version for each in stook.why("e:s").statements}) == (2, {3})


def test_breaking_off_costs_no_index_and_no_later_search(project, monkeypatch):
    writing, stop = cache.Cache._writing, Event()

    @contextmanager
    def watchful(self, path, until):
        with writing(self, path, until) as (index, engine):
            index.db.set_progress_handler(until.is_set, 1)  # a small update ends before the first look
            yield index, engine

    monkeypatch.setattr(cache.Cache, "_writing", watchful)
    with started(project, a="a.ttl") as stook:
        grow(project, stook, 1)
        stook.search("same")
        before = cached(project)
        grow(project, stook, 2)
        stop.set()
        stook.warm(stop)
        assert cached(project) == before
        assert found(stook, "same") == ["s"]


def test_pages_are_given_when_no_index_can_be_written(project, caplog):
    with started(project, a="a.ttl") as stook:
        grow(project, stook, 1)
        (project.folder / ".stook/cache").touch()
        assert "can be written" in outcome(stook.warm)
        assert (found(stook, "same"), stook.why("e:s").label, stook.diff("a", limit=5).added) == (["s"], "Same", 3)
        assert "each search reads all names" in caplog.text


def test_an_index_that_is_damaged_deleted_or_of_another_log_is_made_again(project):
    write(project, "a.ttl", NAMED)
    folder = project.folder / ".stook/cache"
    with started(project, a="a.ttl") as stook:
        stook.sync()
        stook.warm()

        def answers(_=None):
            return stook.why("e:ana"), stook.search("ana"), stook.diff("a", limit=3), stook.reviews()

        expected = answers()
        for file in folder.glob("*/index.db"):
            file.write_bytes(file.read_bytes()[:5000])
        assert answers() == expected
        shutil.rmtree(folder)
        with ThreadPoolExecutor(4) as threads:
            warmed = threads.submit(stook.warm)
            assert list(threads.map(answers, range(3))) == [expected] * 3
            warmed.result()
    folder = folder.rename(project.folder / "cache")
    shutil.rmtree(project.folder / ".stook")
    write(project, "a.ttl", ":ana rdfs:label 'Another' .")
    project.sync()
    folder.rename(project.folder / ".stook/cache")
    with Stook(project.folder) as stook:
        stook.warm()
        assert (found(stook, "an"), len(stook.why("e:ana").statements)) == (["ana"], 1)


def test_only_the_changes_that_were_read_last_are_kept(warm, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_SPARES", 1)
    for source in ("named", "crowd"):
        assert warm.diff(source, 1, 0, limit=1).entities[0].change in ("removed", "same")
    assert len(list((warm.project.folder / ".stook/cache").glob("change-*"))) == 3


def test_pages_of_reviews_follow_each_decision(project):
    families = ["Marrowgate", "Thistlewick", "Fernhollow"]
    write(
        project,
        "hr.ttl",
        *(person(f"{given}{i}", given, f) for i, f in enumerate(families) for given in ("John", "Jane")),
    )
    for source, numbers in (("papers", (0, 2)), ("grants", (1,))):
        write(project, f"{source}.ttl", *(person(f"j{i}", "J", families[i]) for i in numbers))
    matched = {name: {"from": f"{name}.ttl", "match": [rule()]} for name in ("papers", "grants")}

    def listed(source=None, links=False):
        with unindexed():
            whole = stook.reviews(source, links=links, limit=None).reviews
        with without_the_record():
            pages = [stook.reviews(source, links=links, limit=1, offset=offset) for offset in range(7)]
        assert [each for page in pages for each in page.reviews] == whole
        assert [page.left_out for page in pages] == [len(whole[offset + 1 :]) for offset in range(7)]
        return [(each.incoming_label, each.existing_label) for each in whole]

    def decide(verdict, incoming, existing):
        with without_the_record():
            stook.decide([Verdict(incoming=f"e:{incoming}", existing=f"e:{existing}", verdict=verdict)], "Ada")

    with started(project, hr="hr.ttl", **matched) as stook:
        stook.sync()
        stook.warm()
        everything = listed()
        assert len(everything) == 6
        decide("accept", "j0", "Jane0")
        decide("reject", "j1", "Jane1")
        left = [pair for pair in everything if "Marrow" not in pair[0] and pair[1] != "Thistlewick, Jane"]
        assert listed() == left
        assert listed("papers") == [pair for pair in left if "Fern" in pair[0]]
        decide("withdraw", "j1", "Jane1")
        assert len(listed()) == 4
        stook.sync()
        stook.warm()
        assert listed(links=True) == [("Marrowgate, J", "Marrowgate, Jane")]
        expected = stook.why("e:Jane0", None)
        with without_the_record():
            assert stook.why("e:Jane0") == expected

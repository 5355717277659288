"""Formats that read other sources, and run again when the answers change."""

import pytest
from pyoxigraph import Literal, NamedNode, Triple

import nursery
from stook.plugin import Failed, Format, Quads
from support import Project

NAME = "http://e/name"


class Naming(Format):
    """A document lists things, or with a leading ? names, and is told the other. With !, a miss fails it."""

    looks_up = True

    def transform(self, documents, ctx):
        self.seen += [each.key for each in documents]
        words = {each.key: each.read().decode().split() for each in documents}
        things = {key: [NamedNode(f"http://e/{w.strip('!')}") for w in ws if w[0] != "?"] for key, ws in words.items()}
        names = {key: [Literal(w[1:]) for w in ws if w[0] == "?"] for key, ws in words.items()}
        answers = ctx.lookup(NAME, things) | ctx.lookup(NAME, names, inverse=True)
        for key, written in words.items():
            found = [answer for term in things[key] + names[key] for answer in answers[term]]
            if "broken" in written or (written[0].endswith("!") and not found):
                yield Failed(key, "It cannot be named.")
            else:
                yield Quads(key, [Triple(NamedNode(f"http://e/{key}"), NamedNode(NAME), each) for each in found])


@pytest.fixture
def seen(install, monkeypatch):
    """The keys of the documents that are transformed."""
    hook = f"def register_formats(register): register('naming', sys.modules[{__name__!r}].Naming)"
    install("naming", f"import sys\nfrom stook.plugin import hookimpl\n@hookimpl\n{hook}")
    monkeypatch.setattr(Naming, "seen", [], raising=False)
    return Naming.seen


@pytest.fixture
def asking(project, seen):
    project.turtle("known.ttl", ':x :name "X" . :y :name "Y" .')
    for key, words in {"a": "x", "b": "y", "c": "z", "d": "?X"}.items():
        project.write(f"in/{key}", words)
    reader = {"from": "in/", "format": "naming", "after": "known", "guard": False}
    project.configure(reader=reader, known={"from": "known.ttl", "guard": False}).sync()
    seen.clear()
    return project


def told(project):
    rows = project.select("SELECT ?a ?b { GRAPH <http://e/graph/reader> { ?a e:name ?b } }")
    return " ".join("=".join(row) for row in rows).replace("http://e/", "")


def statuses(project, *arguments, code=0):
    return {each["name"]: each["status"] for each in project("sync", "--json", *arguments, code=code).json["sources"]}


@pytest.mark.parametrize(
    ("known", "again", "expected"),
    [
        (':x :name "X" . :y :name "Why" .', ["b"], "a=X b=Why d=x"),
        (':x :name "X" . :y :name "Y" . :z :name "Z" .', ["c"], "a=X b=Y c=Z d=x"),
        (':y :name "Y" .', ["a", "d"], "b=Y"),
        (':x :name "X" . :y :name "Y" . :w :name "X" .', ["d"], "a=X b=Y d=w d=x"),
        (':x :name "X"; :age 3 . :y :name "Y" . :w :name "W" .', [], "a=X b=Y d=x"),
    ],
    ids=["changed", "a miss is found", "gone", "one more subject", "no bearing"],
)
def test_only_documents_whose_answers_changed_run_again_and_without_a_fetch(asking, seen, known, again, expected):
    asking.turtle("known.ttl", known)
    asking.write("in/unfetched", "x")
    assert statuses(asking, "known") == {"known": "changed", **({"reader": "changed"} if again else {})}
    assert (seen, told(asking)) == (again, expected)
    asking.remove("in/unfetched")
    assert set(statuses(asking).values()) == {"unchanged"}
    assert seen == again


def test_replaced_and_deleted_documents_forget_their_questions(asking, seen):
    asking.write("in/a", "y")
    asking.remove("in/d")
    asking.sync()
    seen.clear()
    asking.turtle("known.ttl", ':x :name "Ex" . :y :name "Y" .')
    asking.sync()
    assert seen == []


def test_the_memory_stays_right_through_many_changes(asking, seen):
    for round_ in range(18):
        asking.turtle("known.ttl", f':x :name "X" . :y :name "{round_ % 3}" .')
        asking.sync()
    assert (seen, told(asking)) == (["b"] * 18, "a=X b=2 d=x")


@pytest.mark.parametrize(("after", "expected"), [([], "a=O a=X"), (["middle"], "a=X"), (["other"], "a=O")])
def test_after_says_where_to_look_and_the_default_is_everywhere(project, seen, after, expected):
    for name, body in {"known": ':x :name "X" .', "other": ':x :name "O" .', "middle": ":m :p 1 ."}.items():
        project.turtle(f"{name}.ttl", body)
    project.write("in/a", "x")
    project.configure(
        reader={"from": "in/", "format": "naming", "after": after},
        middle={"from": "middle.ttl", "after": "known"},
        known="known.ttl",
        other="other.ttl",
    ).sync()
    assert (seen, told(project)) == (["a"], expected)


def test_a_document_that_failed_for_a_miss_is_mended_by_the_answer(asking):
    asking.write("in/e", "w!")
    asking.sync(code=1)
    asking.turtle("known.ttl", ':x :name "X" . :y :name "Y" . :w :name "W" .')
    asking.sync("known")
    assert (told(asking), asking.errors()) == ("a=X b=Y d=x e=W", [])


def test_a_document_that_fails_on_a_new_answer_stays_due(asking):
    asking.write("in/b", "y!")
    asking.sync()
    asking.turtle("known.ttl", ':x :name "X" .')
    asking.sync("known", code=1)
    assert statuses(asking, code=1)["reader"] == "failed"
    assert told(asking) == "a=X b=Y d=x"
    asking.turtle("known.ttl", ':x :name "X" . :y :name "Y" .')
    asking.sync("known")
    assert asking.errors() == []


def test_a_mended_file_gets_the_answers_that_came_while_it_was_broken(asking):
    asking.write("in/b", "broken")
    asking.sync(code=1)
    asking.turtle("known.ttl", ':x :name "X" . :y :name "Why" .')
    asking.sync("known", code=None)
    assert [each["file"] for each in asking.errors()] == ["b"]
    asking.write("in/b", "y")
    asking.sync()
    assert told(asking) == "a=X b=Why d=x"


def test_answers_are_followed_while_the_input_is_away(asking):
    (asking.folder / "in").rename(asking.folder / "away")
    asking.turtle("known.ttl", ':x :name "X" . :y :name "Why" .')
    asking.sync(code=1)
    assert told(asking) == "a=X b=Why d=x"
    assert [each["kind"] for each in asking.errors()] == ["source"]


def test_answers_follow_a_rollback_and_a_rollback_stands_against_them(asking):
    asking.turtle("known.ttl", ':x :name "X" . :y :name "Why" .')
    assert "Look-ups in reader may follow" in asking("sync", "--dry-run", "--json").out
    asking.sync()
    asking("rollback", "known", 1)
    assert told(asking) == "a=X b=Y d=x"
    asking("rollback", "reader", 2)
    asking.turtle("known.ttl", ':x :name "X" . :y :name "Wye" .')
    asking.sync()
    assert told(asking) == "a=X b=Why d=x"
    asking.write("in/c", "x")
    asking.sync()
    assert told(asking) == "a=X b=Wye c=X d=x"


def test_the_guard_holds_a_mass_loss_of_answers(asking):
    asking.configure(
        reader={"from": "in/", "format": "naming", "after": "known"}, known={"from": "known.ttl", "guard": False}
    )
    asking.write("in/a", " ".join(f"t{n}" for n in range(60)))
    for n in range(60):
        asking.write(f"in/t{n}", f"t{n}")
    asking.turtle("known.ttl", "".join(f':t{n} :name "{n}" .' for n in range(60)))
    asking.sync("--accept")
    asking.turtle("known.ttl", ':x :name "X" .')
    assert statuses(asking, "known", code=3)["reader"] == "held"
    asking("approve", "reader")
    assert told(asking) == "d=x"
    assert set(statuses(asking).values()) == {"unchanged"}


def test_look_ups_outlast_gc_a_restore_and_a_rebuilt_layer(asking, seen, tmp_path):
    asking.edit("stook.yaml", '"base"', '"keep": 1, "base"')
    asking.turtle("known.ttl", ':x :name "X" . :y :name "Why" .')
    asking("sync", "known")
    assert len(asking("gc", "--json").json["versions"]) == 2
    asking("backup", tmp_path / "backup")
    (restored := Project(tmp_path / "restored"))("restore", tmp_path / "backup")
    restored.turtle("known.ttl", ':x :name "X" . :y :name "Why" . :z :name "Z" .')
    before = set(nursery.artifacts(restored, "*.parquet"))
    seen.clear()
    restored("sync", "known")
    assert seen == ["c"]
    for file in set(nursery.artifacts(restored, "*.parquet")) - before:
        file.unlink()
    restored("verify", "--repair")
    assert told(restored) == "a=X b=Why c=Z d=x"

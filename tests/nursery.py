"""A small invented project with some of everything that the record holds."""

from brokers import ROOT, curation, dumped
from support import mapped, table, yarrrml

NO_BROKER = {"use": "nats", "url": "never asked", "stream": "CURATIONS"}
STAFF = [[number, f"{given} Thornapple"] for number, given in enumerate(["Ada", "Bram", "Cleo", "Dov", "Edda", "Finn"])]
STAFF += [[10 + number, f"Gardener {number:b}"] for number in range(24)]
SOURCES = ("staff", "visits", "notes", "traits")


def configure(project, settings=None, stream=NO_BROKER):
    rule = {"type": "e:Person", "against": "staff", "fields": {"name": "e:name"}}
    steps = [
        {"use": "annotate", "text": "e:about", "ontologies": ["TR"], "predicate": "e:trait"},
        {"use": "change_namespace", "from": "http://e/visitor-"},
    ]
    project.write("m.yml", yarrrml(["a", "e:Person"], ["e:name", "$(name)"], subject="e:staff-$(id)"))
    return project.configure(
        settings,
        staff=mapped(guard=0.4),
        traits={"from": "traits.obo", "ontology": "TR", "guard": False},
        visits={"from": "visits.ttl", "match": [rule], "steps": steps, "guard": False},
        notes={"from": "notes/", "guard": False},
        c={"from": stream, **ROOT},
    )


def write_staff(project, rows):
    project.write("data/t.csv", table("id,name", rows))


def write_traits(project, *names):
    terms = "".join(f"\n[Term]\nid: TR:{n}\nname: {name}\nis_a: TR:0\n" for n, name in enumerate(names, 1))
    project.write("traits.obo", f"format-version: 1.2\nontology: tr\n\n[Term]\nid: TR:0\nname: trait\n{terms}")


def write_visits(project, *names):
    said = (f':visitor-{n} a :Person ; :name "{name}" ; :about "leaf rust" .' for n, name in enumerate(names))
    project.turtle("visits.ttl", "\n".join(said))


def plant(project, settings=None, stream=NO_BROKER):
    write_staff(project, STAFF)
    write_traits(project, "leaf rust")
    write_visits(project, "Ada Thornapple", "Zeno Larkspur")
    project.turtle("notes/a.ttl", ":plot :size 01, 1.50 ; :near [ :size 2 ] .")
    return configure(project, settings, stream)


def replay(project, offset, name, says):
    """One message of the stream. Without ``says``, it is a tombstone."""
    message = (0, offset, 1_700_000_000 + offset, name, says and curation(name, says))
    return project("stream", "replay", "c", project.write(".dump.jsonl", dumped([message])), code=None)


def artifacts(project, pattern="*"):
    return sorted(project.folder.glob(f".stook/artifacts/??/{pattern}"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

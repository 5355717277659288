"""Writes the state of this release to states/, with what it answers: `make state`.

The files of a release that has been published are never made again, as later ones must go on opening them.
"""

import io
import json
import os
import tarfile
import tempfile
from pathlib import Path

import nursery
import stook
from brokers import NatsStream, curation
from servers import Nats
from stook.reports import Verdict
from support import Project

STATES = Path(__file__).with_name("states")
QUESTIONS = [
    ["query", "SELECT * { GRAPH ?g { ?s ?p ?o } } ORDER BY ?g ?s ?p ?o", "--format", "csv"],
    ["why", "e:staff-0", "--json"],
    ["why", "e:visitor-1", "--json"],
    ["review", "--links", "--json"],
    ["review", "--decisions", "--json"],
    ["annotate", "--text", "Leaf rust and early frost"],
    ["errors", "--json"],
    ["diff", "staff", "1", "2", "--rows", "--json"],
    ["diff", "staff", "--json"],
    ["inspect", "notes", "--document", "a.ttl"],
]


def grow(project, stream):
    nursery.plant(project, stream={**stream.source, "url": "${NURSERY_BUS}"})
    stream.send(("a", curation("a", 1)), ("b", curation("b", 1)))
    project("sync")
    nursery.write_staff(project, staff := [*nursery.STAFF, [6, "Gus Thornapple"]])
    nursery.write_traits(project, "leaf rust", "early frost")
    nursery.write_visits(project, "Ada Thornapple", "Zeno Larkspur", "B. Thornapple", "Yara Sedge")
    stream.send(("a", curation("a", 2)), ("b", None))
    with stook.open(project.folder) as opened:
        opened.decide([Verdict(incoming="e:visitor-1", existing="e:staff-3", verdict="accept")], "a curator")
    project("sync")
    project.turtle("notes/b.ttl", ":plot :size 3 .")
    project("sync", "notes")
    project("rollback", "notes", 1)
    project.turtle("notes/cut.ttl", ":cut :off")
    project("sync", "notes", code=1)
    nursery.write_staff(project, staff[:1])
    project("sync", "staff", code=3)


def answers(project):
    versions = project("log", "--json").json["versions"]
    exports = [["export", each["source"], "--version", str(each["version"])] for each in versions]
    return [[question, project(*question).out] for question in [*exports, *QUESTIONS]]


def main():
    with tempfile.TemporaryDirectory() as folder, Nats() as server:
        os.environ["NURSERY_BUS"] = server.url
        grow(project := Project(folder), NatsStream(server))
        said = json.dumps(answers(project), indent=1)
        project("backup", backup := Path(folder, "backup.tar.gz"))
        # The store is left out: it is no part of the record, and its files name their folder.
        files = [path for path in sorted(Path(folder).rglob("*")) if path.is_file() and "store" not in path.parts]
        members = {f"project/{path.relative_to(folder)}": path.read_bytes() for path in files if path != backup}
        members |= {backup.name: backup.read_bytes(), "answers.json": said.encode()}
    with tarfile.open(STATES / f"{stook.__version__}.tar.xz", "w:xz") as tar:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    main()

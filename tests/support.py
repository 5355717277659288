"""Drives Stook as a user does: through files and the command line."""

import asyncio
import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import nats
import pyoxigraph as ox

from stook_services.cli.application import run

ROOT = Path(__file__).parent.parent
STOOK = str(Path(sys.executable).with_name("stook"))
LOCAL = {"STOOK_DATABASE_URL": "", "STOOK_ARTIFACTS_URL": ""}
XSD = "http://www.w3.org/2001/XMLSchema#"


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return self.out.split("\n")[:-1]


def stook(*arguments, code=0):
    """Run a command in this process, and check its exit code unless that is None."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="", write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        returned = run(list(map(str, arguments)))
    outcome = Outcome(returned, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert code in (None, returned), f"{outcome.out}{outcome.err}"
    return outcome


class Project:
    def __init__(self, folder, environment=None):
        self.environment = environment or {}
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, *arguments, code=0):
        with mock.patch.dict(os.environ, self.environment):
            return stook("-p", self.folder, *arguments, code=code)

    def start(self, *arguments, **options):
        """Run a command in a process of its own."""
        command = [STOOK, "-p", self.folder, *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def configure(self, settings=None, **sources):
        sources = {name: {"from": each} if isinstance(each, str) else each for name, each in sources.items()}
        project = {"base": "http://e/", "prefixes": {"e": "http://e/"}, "sources": sources, **(settings or {})}
        self.write("stook.yaml", json.dumps(project, indent=1))
        return self

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def turtle(self, name, body):
        return self.write(name, f"@prefix : <http://e/> . @prefix xsd: <{XSD}> .\n{body}\n")

    def edit(self, name, old, new):
        content = (self.folder / name).read_text()
        assert old in content
        self.write(name, content.replace(old, new))

    def remove(self, name):
        (self.folder / name).unlink()

    def sync(self, *arguments, code=0):
        """The report of the last source."""
        return self("sync", "--json", *arguments, code=code).json["sources"][-1]

    def change(self, *arguments, code=0):
        report = self.sync(*arguments, code=code)
        return report["status"], report["added"], report["removed"]

    def export(self, *arguments):
        return self("export", *arguments).lines

    def errors(self, *arguments):
        return self("errors", "--json", *arguments).json["errors"]

    def select(self, query):
        bindings = self("query", query, "--format", "json").json["results"]["bindings"]
        return sorted(tuple(term["value"] for _, term in sorted(row.items())) for row in bindings)

    def fresh_copy(self, folder):
        """The same inputs with no state, wherever this project keeps its own."""
        shutil.rmtree(folder, ignore_errors=True)
        return Project(shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(".stook")), LOCAL)

    def assert_store_agrees(self):
        """The store has each graph of the record, and their union once, up to its own spelling of literals."""
        expected = ox.Store()
        expected.extend(ox.parse(self("export").out, ox.RdfFormat.N_QUADS))
        expected.extend([ox.Quad(*quad.triple) for quad in expected])
        for pattern in ("GRAPH ?g { ?s ?p ?o }", "?s ?p ?o"):
            query = f"SELECT * {{ {pattern} }}"
            answer = expected.query(query).serialize(format=ox.QueryResultsFormat.TSV).decode()
            assert sorted(self("query", query, "--format", "tsv").lines) == sorted(answer.split("\n")[:-1])


def memory_folder():
    """A file system in memory, if there is one with plenty of room."""
    folder = "/dev/shm"
    if "PYTEST_DEBUG_TEMPROOT" in os.environ:  # someone wants to see what the tests leave
        return None
    if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > 8 << 30:
        return None if os.statvfs(folder).f_flag & os.ST_NOEXEC else folder
    return None


def on_nats(url, action):
    """The result of ``action(jetstream)``."""

    async def connected():
        async with await nats.connect(url) as client:
            return await action(client.jetstream())

    return asyncio.run(connected())


def canonical(nquads):
    """A dataset, up to the labels of its blank nodes."""
    dataset = ox.Dataset(ox.parse(nquads, ox.RdfFormat.N_QUADS))
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, dataset))


def table(header, rows):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


def yarrrml(*pairs, subject="e:$(id)", source="t.csv", **more):
    sources = [f"{source}~csv" if isinstance(source, str) else source]
    mapping = {"sources": sources, "po": list(pairs), **({"s": subject} if subject else {}), **more}
    return json.dumps({"prefixes": {"e": "http://e/"}, "mappings": {"m": mapping}}, indent=1)


def call(function, **inputs):
    """A YARRRML function call. A tuple repeats its parameter."""
    given = [
        (name, value) for name, values in inputs.items() for value in (values if type(values) is tuple else [values])
    ]
    return {"function": function, "parameters": [{"parameter": name, "value": value} for name, value in given]}


def short(outcome):
    """Sorted statements, without the namespaces of the tests."""
    return sorted(re.sub(rf"<(?:http://e/|{XSD})(.*?)>", r"\1", line[:-2]) for line in outcome.lines)


def mapped(location="data/", mapping="m.yml", **settings):
    return {"from": location, "format": {"use": "rml", "mapping": mapping, **settings.pop("options", {})}, **settings}

"""The public suites for RML, R2RML and YARRRML. The cases that differ must be just those that the manual lists."""

import csv
import os
import re
import tarfile
from collections import defaultdict
from dataclasses import fields, is_dataclass
from pathlib import Path

import psycopg
import pyoxigraph as ox
import pytest

from stook.errors import SettingsError
from stook_plugins.formats.rml.expressions import Fresh
from stook_plugins.formats.rml.languages import read
from stook_plugins.formats.rml.model import Source
from support import ROOT, canonical, stook


@pytest.fixture(scope="module")
def suites(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suites")
    with tarfile.open(real_data / "mapping/mapping-test-cases.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_as_documented(suite, results):
    page = (ROOT / "docs/conformance.md").read_text()
    assert {case for case, agrees in results.items() if not agrees} == {
        case
        for row in re.findall(rf"^\| {suite} \| (`.*?) \|", page, re.MULTILINE)
        for case in re.findall("`(.*?)`", row)
    }
    assert f"| {suite} | {len(results)} | {sum(results.values())} |" in page


def agrees(mapping, expected, *flags):
    """A case without an expected output must be refused."""
    outcome = stook("map", mapping, *flags, code=None)
    if expected is None:
        return outcome.code != 0
    found, wanted = (
        re.sub(r"<[^<>]*>", lambda iri: iri[0].replace(" ", "~~"), each) for each in (outcome.out, expected.read_text())
    )
    return canonical(found) == canonical(wanted) and (
        outcome.code == 0 or "not a valid IRI" in outcome.err or not wanted.strip()
    )


def metadata(folder):
    with (folder / "metadata.csv").open() as file:
        return [row for row in csv.DictReader(file) if (folder / next(iter(row.values()))).is_dir()]


def test_rml_core(suites):
    results = {}
    for row in metadata(suites / "rml-core"):
        case = suites / "rml-core" / row["ID"]
        expected = None if row["error"] == "true" else case / "output.nq"
        results[case.name] = agrees(case / "mapping.ttl", expected, "--base", row["base_iri"])
    assert_as_documented("RML-Core", results)


def test_legacy_rml(suites):
    results = {}
    refused = {row["RML id"] for row in metadata(suites / "rml-legacy") if row["error expected?"] == "true"}
    for case in suites.glob("rml-legacy/RMLTC*"):
        results[case.name] = agrees(case / "mapping.ttl", None if case.name in refused else case / "output.nq")
    assert_as_documented("legacy RML", results)


def test_rml_io(suites, postgres):
    url = postgres.new_place()["STOOK_DATABASE_URL"]
    with psycopg.connect(url) as db:
        db.execute('CREATE TABLE "Friends" (id int, name text, age int)')
        with db.cursor().copy('COPY "Friends" FROM STDIN (FORMAT csv, HEADER)') as copy:
            copy.write((suites / "rml-io/RMLSTC0006a/Friends.csv").read_bytes())
    results = {}
    for row in metadata(suites / "rml-io"):
        case = suites / "rml-io" / row["ID"]
        flags = ["--database", url] if "d2rq:Database" in (case / "mapping.ttl").read_text() else []
        results[case.name] = agrees(
            case / "mapping.ttl", None if row["error"] == "true" else case / "default.nq", *flags
        )
    assert_as_documented("RML-IO", results)
    quoted = suites / "rml-io/RMLSTC0009a"
    assert agrees(quoted / "mapping.ttl", quoted / "output.nq")


def test_r2rml(suites, postgres):
    manifest = ox.Store()
    manifest.load(path=suites / "r2rml/manifest.ttl")
    cases = manifest.query("""PREFIX : <http://purl.org/NET/rdb2rdf-test#> SELECT ?id ?script ?mapping ?output {
        ?case <http://purl.org/dc/terms/identifier> ?id ; :database/:sqlScriptFile ?script ; :mappingDocument ?mapping
        OPTIONAL { ?case :hasExpectedOutput true ; :output ?output } }""")
    url, results = postgres.new_place()["STOOK_DATABASE_URL"], {}
    for name, script, mapping, output in ([term and term.value for term in row] for row in cases):
        own = suites / "r2rml/databases" / script.replace(".sql", "-postgresql.sql")
        with psycopg.connect(url) as db:
            db.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            db.execute((own if own.exists() else own.with_name(script)).read_text())
        case = suites / "r2rml" / name
        results[name] = agrees(case / mapping, output and case / output, "--database", url)
    assert_as_documented("R2RML", results)


def test_yarrrml(suites):
    """Most cases have no data, so a document must give the same rules as the RML that is expected of it."""
    results = {}
    for folder, _, names in os.walk(suites / "yarrrml"):
        documents = defaultdict(list)
        for name in sorted(filter(re.compile(r".*\.y\w*ml").fullmatch, names)):
            documents[re.sub(r"(-\d)?\..*", "", name)].append(Path(folder, name))
        for stem, files in documents.items():
            case = Path(folder, stem).relative_to(suites / "yarrrml").as_posix().removesuffix("/mapping")
            expected = sorted(Path(folder).glob(f"{stem}.r*ml.ttl"))[-1:]
            if expected and "TriplesMap" in expected[0].read_text():
                results[case] = rules(files) == rules(expected) is not None
            else:
                results[case] = rules(files) is None
    assert_as_documented("YARRRML", results)


def rules(paths):
    """None if the mapping is refused."""
    try:
        mapping = read({path.name: with_a_source(path.read_text()).encode() for path in paths})
    except SettingsError:
        return None
    return {unnamed(each) for each in [*mapping.rules, *mapping.sources]}


def with_a_source(text):
    """Some cases are fragments that name none."""
    if re.search("source|logicalSource|logicalTable", text):
        return text
    rml = "http://semweb.mmlab.be/ns/rml#"
    text = text.replace("rr:subjectMap", f'<{rml}logicalSource> [ <{rml}source> "t.csv" ] ; rr:subjectMap')
    return re.sub(r"(?m)^  (\w+):\n( +)", r"  \1:\n\2sources: [t.csv~csv]\n\2", text)


def unnamed(part):
    """Without the names that tell new blank nodes apart, and a query's layout."""
    if isinstance(part, Source) and part.kind == "sql":
        return (part.iterator and " ".join(part.iterator.split())) or part.name
    if isinstance(part, Fresh):
        return "fresh"
    if is_dataclass(part):
        return (type(part), *(unnamed(getattr(part, each.name)) for each in fields(part)))
    return tuple(map(unnamed, part)) if isinstance(part, tuple) else part

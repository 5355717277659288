"""The numbered steps that lead from each old tool work as they are written. Those for Kubernetes are in deploy/."""

import gzip
import json
import re
import shutil
import sqlite3
from contextlib import closing

import pyoxigraph as ox
import pytest
from ruamel.yaml import YAML

from brokers import KafkaTopic
from clinic import SIGNS
from endpoints import KB2, PASSWORD
from manual import blocks, commands
from stook.project.prefixes import PREFIXES
from suites import TOKEN, Suite
from support import ROOT, stook

HR = """
CREATE TABLE people (id TEXT PRIMARY KEY, name TEXT, phone TEXT);
CREATE TABLE organizations (id TEXT PRIMARY KEY, name TEXT);
CREATE TABLE positions (id TEXT PRIMARY KEY, person TEXT, unit TEXT, start TEXT);
INSERT INTO people VALUES ('1', 'Sample', '100'), ('2', 'Sample', '100');
INSERT INTO organizations VALUES ('1', 'Physics'), ('2', 'Music');
INSERT INTO positions VALUES ('1', '1', '1', '2020'), ('2', '1', '1', '2022'), ('3', '2', '1', '2020'),
    ('4', '1', '2', '2020');
"""
TURTLE = {
    "people": """h:p{f:id} a foaf:Person; local:uId "{f:id}"; rdfs:label "{f:name}"; obo:ARG_2000028 h:c{f:id}.
        h:c{f:id} a vcard:Individual; vcard:hasName h:n{f:id}; vcard:hasTelephone h:t{f:id}, h:x{f:id}.
        h:n{f:id} a vcard:Name; vcard:familyName "{f:name}". h:t{f:id} a vcard:Telephone; vcard:telephone "{f:phone}".
        h:x{f:id} a vcard:Telephone, vcard:Fax; vcard:telephone "9".""",
    "organizations": """h:o{f:id} a foaf:Organization; local:deptId "{f:id}"; rdfs:label "{f:name}".""",
    "positions": """h:j{f:id} a vivo:Position; rdfs:label "Lecturer"; vivo:relates h:p{f:person}, h:o{f:unit};
        vivo:dateTimeInterval h:i{f:id}. h:i{f:id} a vivo:DateTimeInterval; vivo:start h:d{f:id}.
        h:d{f:id} a vivo:DateTimeValue; vivo:dateTime "{f:start}-01-01T00:00:00"^^xsd:dateTime.""",
}


@pytest.fixture
def follow(project, monkeypatch):
    """Runs the commands of a page's steps in the project's folder, with the reader's own values for some words."""
    monkeypatch.chdir(project.folder)

    def follow(page, own=None):
        steps = [words for words in commands(page, in_steps=True) if words != ["serve"]]
        return {" ".join(words): stook(*((own or {}).get(word, word) for word in words)) for words in steps}

    return follow


def datamap():
    names = PREFIXES | {"h": "http://vivoweb.org/harvest/", "local": "http://vivo.sample.edu/ontology/"}
    head = "".join(f"@prefix {prefix}: &lt;{iri}> . " for prefix, iri in names.items())
    templates = "".join(
        f'<xsl:template xmlns:f="http://e/fields/{table}/" match="*[f:id]">{head}{text}</xsl:template>'
        for table, text in TURTLE.items()
    )
    return f"""<xsl:stylesheet version="3.0" expand-text="yes" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
        <xsl:output method="text"/>{templates}</xsl:stylesheet>"""


def test_a_harvest_keeps_every_iri_and_vivo_is_sent_only_the_change(project, follow, vivo_site, monkeypatch):
    page, url = "docs/harvester.md", f"sqlite:///{project.folder.parent}/hr.db"
    monkeypatch.setenv("HR_DATABASE", url), monkeypatch.setenv("VIVO_PASSWORD", PASSWORD)
    stylesheet = project.write("jdbc-to-vivo.datamap.xsl", datamap())
    project.write("data/raw-records/organizations_id_-_1", '<r xmlns="http://e/fields/organizations/"><id>1</id></r>')
    with closing(sqlite3.connect(project.folder.parent / "hr.db")) as db:
        db.executescript(HR)
        harvest, numbers = stook("map", stylesheet, "--database", url).out, {}
        db.executescript("UPDATE organizations SET name = 'Optics' WHERE id = '1'")
    harvest = re.sub(
        r"http://vivoweb.org/harvest/\w+",
        lambda found: f"https://vivo.example.edu/individual/n{numbers.setdefault(found[0], len(numbers))}",
        harvest,
    )
    vivo_site.insert(KB2, harvest)
    dump = ox.serialize(ox.parse(harvest, ox.RdfFormat.N_TRIPLES), format=ox.RdfFormat.RDF_XML)
    project.write("previous-harvest.rdf", dump)
    settings = blocks(page, "yaml")[0].replace("stook@example.edu", vivo_site.target["email"])
    project.write("stook.yaml", settings.replace('"https://vivo.example.edu/"', vivo_site.target["url"]))
    project.edit("stook.yaml", "url: https://vivo.example.edu/", f"url: {vivo_site.target['url']}")
    assert "label changed: Physics -> Optics" in follow(page)["sync hr --dry-run"].out
    assert (len(numbers), vivo_site.sent()) == (24, (1, 1))


def test_an_annotator_answers_and_can_be_opened_to_clients_with_their_old_keys(project, follow, tmp_path):
    page = "docs/ncbo.md"
    project.write("hp.obo.gz", gzip.compress(SIGNS.replace("Convulsion", "Seizures").encode()))
    project.write("stook.yaml", blocks(page, "yaml")[0] + "public: [annotator]\n")
    _, listed, annotated = follow(page).values()
    assert listed.lines[-1].split()[:3] == ["HP", "hp", "28"]
    assert annotated.json["mentions"] == [{"start": 3, "end": 11, "concept": "S:1"}]
    [[*_, url]] = commands(page, "curl")
    with Suite(project, tmp_path) as suite:
        for key in (TOKEN, "an-old-key"):
            asked = url.removeprefix("http://127.0.0.1:8000").replace("$STOOK_TOKEN", key)
            [found] = suite.http.get(
                asked, auth=lambda request: request.headers.pop("Authorization") and request
            ).json()
            assert found["annotations"] == [{"from": 4, "to": 11, "matchType": "SYN", "text": "SEIZURES"}]


def test_a_dry_run_foretells_the_load_and_a_second_load_adds_nothing(project, follow, tmp_path):
    shutil.copytree(ROOT / "examples/breeding", project.folder, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "breeding.db")) as db:
        db.executescript((project.folder / "schema.sql").read_text())
    own = {"postgresql://localhost/breeding": f"sqlite:///{tmp_path}/breeding.db"}
    tried, loaded = follow("docs/tables.md", own).values()
    assert tried.out == loaded.out
    assert [line[0] != "0" for line in loaded.lines] == [True] * 3
    assert {line[0] for each in follow("docs/tables.md", own).values() for line in each.lines} == {"0"}


def test_base_documents_and_a_topic_give_curations_with_their_names(project, follow):
    page, topic = "docs/clingen.md", KafkaTopic()
    shutil.copytree(ROOT / "examples/clingen", project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    project.edit("base.edn", ':target "diseases.ttl"', ':target "mondo.owl"')
    topic.send((project.folder / "inputs/actionability.jsonl").read_text().splitlines()[0])
    settings = YAML().load(blocks(page, "yaml")[0])
    settings["sources"]["curations"]["from"] = topic.source
    project.write("stook.yaml", json.dumps(settings))
    *_, answer = follow(page).values()
    assert "sheaf syndrome, " in answer.out.lower()


def test_the_settings_for_clingen_cover_a_real_base_edn(project, real_data):
    """``check`` fetches nothing."""
    shutil.copy(real_data / "streams/base.edn", project.folder)
    shutil.copytree(ROOT / "examples/clingen/mappings", project.folder / "mappings")
    project.write("stook.yaml", blocks("docs/clingen.md", "yaml")[0])
    project.environment = {"KAFKA": "127.0.0.1:1", "KAFKA_USER": "reader", "KAFKA_PASSWORD": "pass-word"}
    assert "No problems in 37 sources" in project("check").out

"""The main job, with Stook installed outside the checkout: on the example, and on real input."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from suites import SERVICES, Suite
from support import ROOT, Project

UV = Path(sys.executable).with_name("uv")
FROM_THE_WHEEL = pytest.mark.parametrize("installed", ["wheel"], indirect=True)
KINDS = ("fetcher", "format", "step", "scorer", "target")
MAPPING = """
prefixes: {ex: "https://example.edu/individual/"}
mappings:
  person:
    sources: [people-synthetic.csv~csv]
    s: ex:$(PERSON_ID)
    po: [[a, foaf:Person], [rdfs:label, $(FIRST_NAME) $(LAST_NAME)]]
  position:
    sources: [positions.csv~csv]
    s: ex:$(PERSON_ID)-$(DEPTID)-$(hr_title)-$(START_DATE)
    po:
      - [a, vivo:Position]
      - [rdfs:label, $(title)]
      - [schema:startDate, $(START_DATE), xsd:date]
      - [schema:endDate, $(END_DATE), xsd:date]
      - p: vivo:relates
        o: {mapping: person, condition: {function: equal, parameters: [[str1, $(PERSON_ID)], [str2, $(PERSON_ID)]]}}
"""
WITH_PANDAS = """
import pandas as pd, stook

left = pd.DataFrame({"id": [1, 2, 3], "name": ["Ana Quillfeather", "Bo Thistlewick", None], 0: [1, 2, 3]})
right = left[["id", "name"]].iloc[[1, 0, 2]]
for table in (left.iloc[[2, 0, 1]], left.set_index("id"), left.set_index("id", drop=False)):
    links = stook.link(table, right)
    print(pd.DataFrame(links)[["left_id", "right_id"]].to_numpy().tolist(), list(links.report.fields))
project = stook.open()
project.sync("fields")
print(list(map(len, project.annotate(pd.Series(["optics", None], dtype="string")))))
"""
QUITTER = """
from stook.plugin import Format, hookimpl

class Quits(Format):
    def parse(self, document):
        raise SystemExit

@hookimpl
def register_formats(register):
    register("quits", Quits)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The folder of the stook command, in a new environment."""
    folder = tmp_path_factory.mktemp(request.param)
    copy = shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".[!g]*", ".git", "__pycache__"))
    if request.param == "wheel":
        run(UV, "build", "--quiet", "--python", sys.executable, copy)
        [package] = copy.glob("dist/*.whl")
    else:
        for command in ("init", "add .", "-c user.name=Test -c user.email=test@example.org commit -m all"):
            run("git", "-C", copy, *command.split())
        package = f"git+{copy.as_uri()}"
    run(UV, "venv", "--python", sys.executable, folder / "env")
    run(UV, "pip", "install", "--python", folder / "env/bin/python", "-c", ROOT / "constraints.txt", package)
    shutil.rmtree(copy)
    return folder / "env/bin"


def test_the_demo_and_the_starter(installed, tmp_path):
    environment = os.environ | {"PATH": f"{installed}{os.pathsep}{os.environ['PATH']}"}
    shown = run("sh", ROOT / "examples/university/demo.sh", tmp_path / "demo", env=environment)
    assert "  position removed: Chair" in shown
    assert "Gita Wrenmantle    Assistant Professor" in shown
    assert len(list(installed.parent.glob("lib/*/site-packages/stook*/py.typed"))) == 3
    run(installed / "stook", "init", cwd=tmp_path)
    assert run(installed / "stook", "sync", cwd=tmp_path) == "people: changed, version 1: 14 quads added, 0 removed\n"


def test_real_positions_and_the_vivo_files(installed, real_data, tmp_path):
    project = Project(tmp_path)
    for name in ("positions.csv", "people-synthetic.csv", "journals-dirty.tsv"):
        project.write(f"csv/{name}", (real_data / "harvest/csv" / name).read_bytes())
    project.write("hr.yml", MAPPING)
    project.configure(
        vivo=str(real_data / "harvest/vivo"), hr={"from": "csv/", "format": {"use": "rml", "mapping": "hr.yml"}}
    )

    def stook(*arguments):
        return run(installed / "stook", *arguments, cwd=tmp_path)

    def count(pattern):
        return int(stook("query", f"SELECT (COUNT(DISTINCT ?x) AS ?n) {{ {pattern} }}", "--format", "csv").split()[1])

    vivo, hr = json.loads(stook("sync", "--json"))["sources"]
    assert vivo["added"] > 7400
    open_ended = (project.folder / "csv/positions.csv").read_text().count(",NULL\n")
    assert (
        f"positions.csv: {open_ended} rows with a null marker (NULL or \\N) in 'END_DATE', read as absent."
        in hr["notes"]
    )
    assert count("GRAPH <http://e/graph/hr> { [] a vivo:Position ; vivo:relates ?x . ?x a foaf:Person }") == 15_604
    assert count("?x a vivo:FacultyMember") > 0
    first = stook("export")

    project.edit("csv/positions.csv", "P00001,32020000,Joint Professor,JNT PROF,CTSY,2013-05-10,NULL\n", "")
    assert stook("sync", "hr") == "hr: changed, version 2: 0 quads added, 4 removed\n"
    assert "Micaela Beisner (<https://example.edu/individual/P00001>)\n  position removed: Joint Professor\n" in stook(
        "diff", "hr"
    )
    assert "  - P00001,32020000,Joint Professor,JNT PROF,CTSY,2013-05-10,NULL" in stook("diff", "hr", "--rows")
    held = "?x rdfs:label 'Joint Professor' ; vivo:relates <https://example.edu/individual/P00001>"
    assert count(held) == 0
    stook("rollback", "hr", "1")
    assert (count(held), stook("export")) == (1, first)


@FROM_THE_WHEEL
def test_plugin_packages_install_and_work_embedded_and_as_services(installed, tmp_path, request, monkeypatch):
    python, packages = installed / "python", tmp_path / "packages"
    shutil.copytree(ROOT / "examples/stook-glossary", packages / "glossary", ignore=shutil.ignore_patterns(".*", "_*"))
    new = f"import stook_services.app as app; [app.Stook.new_plugin(kind, 'My-class') for kind in {KINDS}]"
    run(python, "-c", new, cwd=packages)
    run(UV, "pip", "install", "--python", python, "-c", ROOT / "constraints.txt", "pytest", *packages.iterdir())
    for module in packages.glob("*/stook_*.py"):
        module.unlink()
    assert "12 passed" in run(python, "-m", "pytest", "-q", cwd=packages)

    project = Project(packages / "glossary/project")
    project.write("records.jsonl", '{"@id": "urn:oak", "http://www.w3.org/2004/02/skos/core#prefLabel": "Oak"}')
    project.write("trees.txt", "elm: Elm")
    with (project.folder / "stook.yaml").open("a") as settings:
        settings.write("  records: {from: {use: My-class}, steps: [My-class]}\n")
        settings.write("  trees: {from: trees.txt, format: My-class}\n")
    run(installed / "stook", "sync", cwd=project.folder)
    embedded = run(installed / "stook", "export", cwd=project.folder).splitlines()
    assert (
        '<urn:oak> <http://www.w3.org/2000/01/rdf-schema#label> "Oak" <https://example.org/graph/records> .' in embedded
    )
    assert sum("growing%20degree%20days" in line and "#definition" in line for line in embedded) == 2

    request.getfixturevalue("shared_state")
    install = request.getfixturevalue("install")
    install("quitter", QUITTER)
    install("unloadable", "raise SystemExit(3)")
    with (project.folder / "stook.yaml").open("a") as settings:
        settings.write("  quits: {from: trees.txt, format: quits}\n  lost: {from: trees.txt, format: lost}\n")
    bus, names = request.getfixturevalue("nats").new_place(), [name for name in SERVICES if name != "annotator"]
    monkeypatch.setattr(sys, "executable", str(python))
    with Suite(project, tmp_path, names, **bus) as suite:
        told = project("sync", code=1).err
        assert "format 'quits' of quitter failed with SystemExit" in told
        assert "unloadable (SystemExit: 3)" in told
        assert sorted(project.export()) == sorted(embedded)
        assert [service.process.poll() for service in suite.services] == [None] * len(names)


@FROM_THE_WHEEL
def test_pandas_tables_and_a_named_index(installed, whole_university, tmp_path):
    """Arrow would import pandas wherever it is installed, so it is kept out of the other tests' environment."""
    python, place = installed / "python", tmp_path / "pandas"
    run(UV, "pip", "install", "--python", python, "--target", place, "-c", ROOT / "constraints.txt", "pandas")
    said = run(python, "-c", f"import sys; sys.path.append({str(place)!r}){WITH_PANDAS}", cwd=whole_university.folder)
    assert said.splitlines() == ["[[2, 2], [1, 1]] ['name']"] * 3 + ["[1, 0]"]


def test_long_work_shows_progress_on_a_terminal(university):
    from stook.artifacts.disk import lock

    screen, terminal = pty.openpty()
    with lock(university.write(".stook/sync.lock", "")):
        command = [Path(sys.executable).with_name("stook"), "-p", university.folder, "sync"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
        os.close(terminal)
        drawn = b""
        while b"waiting for another sync" not in drawn:
            drawn += os.read(screen, 4096)
    with contextlib.suppress(OSError):  # a terminal that nobody reads would stop the command
        while os.read(screen, 4096):
            pass
    assert process.communicate()[0].startswith(b"structure: changed")
    os.close(screen)

"""A ClinGen base.edn under ``include``."""

import gzip
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from curations import NCBI, conditions
from stook.project.project import Project
from stook_services.app.served import base
from support import ROOT, short, yarrrml

XML = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e/">
    <rdf:Description rdf:about="http://e/s"><p>xml</p></rdf:Description></rdf:RDF>"""
TURTLE = '<http://e/s> <http://e/p> "turtle" .'


def entry(target, format_=":rdf", more="", source=None):
    name, source = target.partition(".")[0], source or f"file:{target}"
    return f'{{:name "http://e/{name}", :source "{source}"\n :target "{target}" :format {format_} {more}}}'


def including(project, *entries, sources=None, **options):
    project.write("base.edn", ";; A { comment\n[" + "\n".join(entries) + "]")
    return project.configure({"include": [{"file": "base.edn", **options}]}, **sources or {})


def statuses(project, code=0):
    return {each["name"]: each["status"] for each in project("sync", "--json", code=code).json["sources"]}


@pytest.fixture
def web(tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests.append((self.path, self.headers))

    (folder := tmp_path / "web").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.requests, server.folder, server.url = [], folder, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_both_dialects_name_graphs_and_sources_as_written(project):
    for name, content in {"a.ttl": XML, "b.owl": TURTLE, "c.txt": TURTLE, "d.ttl": XML}.items():
        project.write(name, content)
    including(
        project,
        entry("a.ttl"),
        entry("b.owl", more=":reader-opts {:format :turtle}"),
        "#_" + entry("gone.ttl", ":hi-index"),
        entry("c.nt.gz", ":genegraph.framework.storage.rdf/turtle", ":some.where/else [1 #{2}]", source="c.txt"),
        entry("d.ttl", ":genegraph.framework.storage.rdf/rdf-xml", source=(project.folder / "d.ttl").as_uri()),
    )
    assert list(statuses(project)) == ["a", "b", "c", "d"]
    assert short(project("export")) == ['s p "turtle" b', 's p "turtle" c', 's p "xml" a', 's p "xml" d']


def test_targets_that_differ_only_in_extension_keep_it_and_after_takes_either_name(project):
    entries = map(entry, ["so.owl", "so.ttl", "my genes.v2.json.gz"])
    including(project, *entries, sources={"own": {"from": "x.ttl", "after": ["so.ttl", "my genes.v2.json.gz"]}})
    assert Project(project.folder).dependencies.needs == {
        "so.owl": [], "so.ttl": [], "my-genes.v2": [], "own": ["so.ttl", "my-genes.v2"],
    }  # fmt: skip


def test_an_entry_that_cannot_be_served_fails_alone_until_it_is_bound_or_skipped(project):
    project.write("a.owl", XML)
    project.write("t.csv", "id\n1\n")
    project.write("hg19.yml", yarrrml(["e:p", "bound"]))
    entries = entry("a.owl"), entry("t.csv", ":x.y/bands", ":x.y.bands/assembly :hg19"), entry("g.json", ":gci-express")
    including(project, *entries)
    assert [each[:67] for each in project("check", "--json", code=2).json["problems"]] == [
        "t: base.edn, line 4: No plugin provides the format 'bands'. In stoo",
        "g: base.edn, line 6: No plugin provides the format 'gci-express'. I",
    ]
    assert statuses(project, code=1) == {"a": "changed", "t": "failed", "g": "failed"}
    including(project, *entries, formats={"bands": {"use": "rml", "mapping": "{assembly}.yml"}}, skip=["gci-express"])
    project("check")
    assert statuses(project) == {"a": "unchanged", "t": "changed"}
    assert short(project("export", "t")) == ['1 p "bound" t']
    assert project.errors() == []


@pytest.mark.parametrize(
    ("broken", "said"),
    [
        (entry("b", more=":reader-opts {:format :turtel}"), "Did you mean 'turtle'?"),
        (entry("b", source="gopher://127.0.0.1/b"), "No fetcher reads gopher://"),
        (entry("b", more=":fetch-opts {:insecure? true}", source="http://127.0.0.1/"), ":insecure? is not supported"),
        (entry("b", more=":root-type :sepio/Report"), "Put a class-names.edn that has it"),
        (entry("b c"), "'http://e/b c' is no IRI"),
    ],
)
def test_check_gives_the_line_of_an_entry_that_asks_too_much(project, broken, said):
    [problem] = including(project, entry("a"), broken)("check", "--json", code=2).json["problems"]
    assert re.match(r"b(-c)?: base.edn, line 4: ", problem)
    assert said in problem


@pytest.mark.parametrize(
    ("broken", "options", "said"),
    [
        (entry("b", more=":formt :rdf"), {}, "base.edn, line 4: Unknown key :formt. Did you mean 'format'?"),
        ('{:name "http://e/b"}', {}, "base.edn, line 4: The key :source is missing"),
        (entry("b", more=":reader-opts :turtle"), {}, "base.edn, line 4: Write :reader-opts as a map"),
        (entry("b", more=":reader-opts"), {}, "base.edn, line 4: This is not valid EDN. Each key needs one value"),
        (entry("b")[:-1], {}, "base.edn, line 4: This is not valid EDN. Check the brackets"),
        (entry("b", more=":x/y #odd 1"), {}, "base.edn, line 4: This is not valid EDN"),
        (entry("b", more="~"), {}, "base.edn, line 5: This is not valid EDN"),
        ("[" * 5000, {}, "nested past the limit"),
        ("7", {}, "must be one vector of maps"),
        (entry("a"), {}, "base.edn, line 4: There is another source 'a'"),
        (entry("bands"), {"skip": ["bnds"]}, "no format or target 'bnds'. Did you mean 'bands'?"),
        (entry("b"), {"skips": []}, "Unknown key 'skips'. Did you mean 'skip'?"),
        (entry("b"), {"formats": {"b": "rmll"}}, "stook.yaml, line 11: There is no format 'rmll'"),
        (entry("b"), {"formats": {"b": {"use": "rdf", "after": "x"}}}, "stook.yaml, line 13: There is no source 'x'"),
        (entry("b"), {"file": "other.edn"}, "other.edn cannot be read"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_stops_the_command_at_its_line(project, broken, options, said):
    assert said in including(project, entry("a"), broken, entry("c"), **options)("sync", code=2).err


@pytest.mark.parametrize(
    ("written", "iri"),
    [(":sepio/Report", "http://e/named"), (":e/Thing", "http://e/Thing"), ('"http://e/Own"', "http://e/Own")],
)
def test_a_root_type_goes_by_the_class_names_and_then_by_prefix(project, written, iri):
    project.write("class-names.edn", '[[:sepio/Report\n"http://e/named"]]')
    including(project, entry("a", more=f":root-type {written}"))
    assert Project(project.folder).settings.sources["a"].root_type == f"<{iri}>"


def test_fetch_options_reach_the_server(project, web, monkeypatch):
    monkeypatch.setenv("KEY", "sesame")
    (web.folder / "a").write_text(XML)
    options = ':fetch-opts {:accept :json :headers {"X-Key" "${KEY}"} :query-params {:q "a b"} :socket-timeout 9000}'
    including(project, entry("a", more=options, source=f"{web.url}/a")).sync()
    [(path, headers)] = web.requests
    assert (path, headers["Accept"], headers["X-Key"]) == ("/a?q=a+b", "application/json", "sesame")


def test_an_edit_is_noticed_and_an_idle_sync_does_not_read_edn_again(project):
    project.write("a.owl", XML)
    opened = Project(including(project, entry("a.owl")).folder)
    assert opened.current() is opened
    project.write("base.edn", f"\ufeff[{entry('b.owl', source='a.owl')}]".replace("\n", "\r\n"))
    assert opened.current().order == ["b"]
    project.sync()
    project.sync()
    script = "import stook, sys; assert not stook.open(sys.argv[1]).sync().exit_code; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, project.folder], text=True).split()
    assert {"edn_format", "duckdb"}.isdisjoint(modules)


def test_a_gateway_tries_again_until_a_base_document_is_there(project, monkeypatch):
    import stook

    monkeypatch.setattr(base, "FIRST_WAIT", 0)
    including(project, entry("a.owl"), entry("g", ":gci-express"))
    with stook.open(project.folder) as opened:
        documents = base.BaseDocuments(opened, opened._site)
        documents.look()
        project.write("a.owl", XML)
        for _ in range(3):
            documents.look()
        runs = [(each.source, each.status) for each in reversed(opened.log().runs)]
    assert runs == [("a", "failed"), ("g", "failed"), ("a", "changed")]


def test_the_example_maps_each_tabular_format(project):
    shutil.copytree(ROOT / "examples/clingen", project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    for name in ("feature_table.txt", "cytoBand_hg19.txt", "hi_predictions.bed", "lof_metrics.txt"):
        project.write(f"inputs/{name}", gzip.compress((project.folder / "inputs" / name).read_bytes()))
    project("check")
    project("sync")

    def rows(query):
        return [" ".join(re.sub(r".*/", "", cell) for cell in row) for row in project.select(query)]

    assert rows(
        """SELECT * { ?a obo:GENO_0000903 [ obo:GENO_0000967 ?b ;
            obo:GENO_0000966 [ obo:GENO_0000894 ?c ; obo:GENO_0000895 ?d ] ] }"""
    ) == [
        "11q99 NC_000011.10 2100 5200",
        "11q99 NC_000011.9 2000 5000",
        "1p99.1 NC_000001.10 0 2000",
        "1p99.1 NC_000001.11 0 2100",
        "Xp99.2 NC_000023.10 0 1000",
        "990000001 NC_000001.11 100 900",
        "990000002 NC_000011.10 2500 4000",
    ]
    assert rows("SELECT * { [] a ?a ; obo:IAO_0000136/skos:prefLabel ?b ; obo:SEPIO_0000308 ?c }") == [
        "HaploinsufficiencyScore RICK2 71.25",
        "HaploinsufficiencyScore SHEAF1 3.5",
        "TriplosensitivityScore SHEAF1 0.98765",
    ]
    assert rows("SELECT * { ?a a cg:Affiliation ; skos:prefLabel ?b }") == [
        "19001 Example Sheaf Group",
        "19002 Example Rick Group",
        "49001 Example Sheaf Gene Panel",
        "49002 Example Rick Gene Panel",
        "59001 Example Sheaf Variant Panel",
    ]
    assert [label for _, label in conditions(project)] == ["sheaf syndrome, SHEAF1", "rick disease, RICK2"]


def test_the_real_file_syncs_cleanly_from_a_mirror(project, web, real_data):
    example = ROOT / "examples/clingen"
    shutil.copytree(example / "mappings", project.folder / "mappings")
    project.write("stook.yaml", (example / "stook.yaml").read_text().partition("sources:")[0])
    mirrored, count = re.subn(
        r':source\s+"[^"]*"(,?\s+:target "([^"]*)")',
        rf':source "{web.url}/\2"\1',
        written := (real_data / "streams/base.edn").read_text(),
    )
    assert count == written.count(":source") == 39
    project.write("base.edn", mirrored)
    samples = {"hgnc": "hgnc.json", "features": "feature_table.txt", "cytoband": "cytoBand_hg19.txt"}
    for target in re.findall(r':target "(.*)"', written):
        sample = next((file for word, file in (samples | {"affil": "affiliations.csv"}).items() if word in target), "")
        text = (example / "inputs" / sample).read_text() if sample else TURTLE if target.endswith(".ttl") else XML
        (web.folder / target).write_bytes(gzip.compress(text.encode()) if target.endswith(".gz") else text.encode())
    shutil.copy(real_data / "streams/missing-dosage-curations.ttl", web.folder)
    assert list(statuses(project).values()) == ["changed"] * 36
    assert project.select("SELECT ?a { GRAPH <https://www.genenames.org/> { ?a skos:prefLabel 'RICK2' } }") == [
        (f"{NCBI}990000002",)
    ]

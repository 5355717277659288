"""How files become the records that a stylesheet sees."""

import io

import pytest
import xlsxwriter

from harvested import Eutils, Repository
from stook.proto.v1.runs_pb2 import Entry
from stook_services.fetcher.evening import even_parts
from stylesheets import LAYOUT, records, run, says, sheet, translated
from support import ROOT, table

H2 = "jdbc:h2:data/csv/store/"
PEOPLE = sheet(says("{p:PERSON_ID}", "*/*", name="p:LAST_NAME"), p=f"{H2}fields/CSV2/")


def workbook(rows):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        page = book.add_worksheet()
        for number, row in enumerate(rows):
            page.write_row(number, 0, row)
    return content.getvalue()


def test_a_table_follows_the_csv_route(project):
    content = "Person-id,last name,2nd (%)\n7, Li & <Co>\x02 ,\n8,,x\n"
    outcome = run(project, LAYOUT, "--namespace", H2, "--table", "CSV2", content=content, name="p.csv")
    assert records(outcome.lines) == [
        f"{H2}CSV2#id_-_0 db-CSV2:ROWID=0 db-CSV2:PERSON_ID=7 db-CSV2:LAST_NAME=Li & <Co> db-CSV2:_2ND____=",
        f"{H2}CSV2#id_-_1 db-CSV2:ROWID=1 db-CSV2:PERSON_ID=8 db-CSV2:LAST_NAME= db-CSV2:_2ND____=x",
    ]
    types = sheet(says(each="*/*", t="rdf:type/@rdf:resource, namespace-uri(*[last()])"))
    assert run(project, types, content="a\n1\n", name="p.csv").said == ['s t "http://e/types#p http://e/fields/p/"']


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "person id,Last-Name\n7,Müller\n"),
        ("a.txt", "Staff, as of today\r\n\r\nLAST NAME;Person ID\r\nMüller;7\r\n;\r\n".encode("cp1252")),
        ("a.tsv", "person_id\tlast_name\n7\tMüller\n".encode("utf-16")),
        ("a.xlsx", workbook([["Staff"], ["Person ID", "Last name"], [7, "Müller"]])),
        ("a.json", '\ufeff[{"person id": 7, "last_name": "Müller"}]'),
    ],
    ids=lambda each: each if each[:2] == "a." else "",
)
def test_the_namespace_and_table_are_those_that_the_stylesheet_declares(project, name, content):
    assert run(project, PEOPLE, content=content, name=name).said == ['7 name "Müller"']


@pytest.mark.parametrize(
    ("content", "flags", "code", "told"),
    [
        ("person id\n7\n", [], 0, "the stylesheet reads LAST_NAME, which it does not have"),
        ("a,b\n7,8\n", [], 1, "It has none of the columns that the stylesheet reads"),
        ("person id,last name,Last-name\n7,a,b\n", [], 1, "Several columns give the field LAST_NAME"),
        ("person id\n7\n", ["--namespace", "urn:x/"], 2, f"it expects the namespace '{H2}'"),
        ("person id\n7\n", ["--table", "CSV"], 1, "no fields for a table 'CSV'. Did you mean 'CSV2'?"),
        ("person id\n7\n", ["--key", "personid"], 1, "There is no column 'personid'"),
    ],
)
def test_a_table_that_does_not_fit_is_explained(project, content, flags, code, told):
    assert told in run(project, PEOPLE, *flags, content=content, name="p.csv", code=code).err


def test_json_whose_items_lie_deeper_is_explained(project):
    outcome = run(project, PEOPLE, content='{"results": [{"person_id": 7}]}', name="p.json", code=1)
    assert "Theirs are: results. Check 'records'" in outcome.err


def test_with_a_key_only_changed_rows_are_translated_so_their_times_stand(project):
    project.write("m.xsl", sheet(says("{p:ID}", "*/*", at="current-dateTime()"), p="urn:n/fields/t/"))
    rows = [(number, "x") for number in range(1, 6)]
    project.write("t.csv", table("id,v", rows))
    assert "reads the clock" in project.configure(s=translated("t.csv", key="id"))("check").err
    project.sync()
    project.write("t.csv", table("id,v", [(0, "new"), *reversed(rows[1:]), (1, "changed")]))
    assert project.change() == ("changed", 2, 1)


def test_files_are_merged_and_a_broken_or_missing_one_takes_nothing_away(project):
    project.write("m.xsl", LAYOUT)
    project.write("data/people.csv", "id\n12\n123\n")
    project.write("data/jobs.json", '[{"who": 12, "t": "a"}, {"who": 12, "t": "b"}]')
    project.write("data/README", "What this is.")
    source = translated("data/", merge={"people": "id", "jobs": "who"}, key={"people": "id", "jobs": "t"})
    project.configure(s=source).sync()
    expected = [
        "jobs#node_-_a node-jobs:who=12 node-jobs:t=a jobs#node_-_b node-jobs:who=12 node-jobs:t=b "
        "people#id_-_12 db-people:ID=12",
        "people#id_-_123 db-people:ID=123",
    ]
    assert records(project.export()) == expected
    project.write("data/jobs.json", '[{"who": ')
    assert "jobs.json: This is not valid JSON" in project("sync", code=1).err
    project("errors", "dismiss", "--all")
    assert "needs all of its tables" in project("sync", code=1).err
    project.remove("data/jobs.json")
    assert "names the table 'jobs', which is missing" in project("sync", code=1).err
    assert records(project.export()) == expected
    project.write("data/jobs.json", "[]")
    assert project.change() == ("changed", 1, 1)


def test_json_items_come_in_the_harvesters_layout(project):
    content = '{"r": [{"a b": " x<", "n": 1.50, "t": true, "z": null, "l": [1, 2], "o": {"k": 0.10}}, {"n": 0}]}'
    outcome = run(project, LAYOUT, "--records", "$.r[*]", "--table", "t", content=content, name="in.json")
    assert records(outcome.lines) == [
        r"t#node_-_0 node-t:a_b=x< node-t:n=1.50 node-t:t=true node-t:z= node-t:l=1 node-t:l=2 node-t:o={\"k\":0.10}",
        "t#node_-_1 node-t:n=0",
    ]
    assert records(run(project, LAYOUT, content='{"a": 1}', name="t.json").lines) == ["t#node_-_0 node-t:a=1"]
    lines = run(project, LAYOUT, "--key", "a", content='{"a": "x"}\n{"a": "y"}\n', name="t.jsonl").lines
    assert records(lines) == ["t#node_-_x node-t:a=x", "t#node_-_y node-t:a=y"]


@pytest.mark.parametrize(
    ("name", "content", "flags", "told"),
    [
        ("t.json", '{"r": []}', ["--records", "$.r[*]"], None),
        ("t.json", '{"error": "busy"}', ["--records", "$.r[*]"], "It has nothing at $.r[*]"),
        ("t.json", "[1]", [], "Item 1 is not an object"),
        ("t.json", '[{"id": 1}]', ["--key", "idd"], "No item has the member 'idd'"),
        ("t.json", "", [], "not valid JSON"),
        ("t.xml", "<all/>", ["--records", "item"], None),
        ("t.xml", "<all><Item/></all>", ["--records", "item"], "It has no element <item>, only Item"),
        ("t.xml", "<all><item/></all>", ["--records", "item", "--key", "@id"], "line 1: This <item> has nothing at"),
        ("t.xml", "<all>\n<item>", [], "The XML is malformed or cut off: Premature end"),
    ],
)
def test_only_a_true_list_is_taken_for_empty(project, name, content, flags, told):
    outcome = run(project, LAYOUT, *flags, content=content, name=name, code=1 if told else 0)
    assert (told or "") in outcome.err
    assert not outcome.lines


FEED = '<feed xmlns="urn:f" xmlns:g="urn:g" site="x"><title/>{}</feed>'


def test_xml_items_come_in_the_harvesters_layout_if_the_stylesheet_reads_that(project):
    content = FEED.format("<entry><id>a</id> <g:when>1</g:when></entry><entry><id>b</id></entry>")
    assert records(run(project, LAYOUT, "--records", "entry", content=content).lines) == [
        "entry#node_-_0 id=a g:when=1",
        "entry#node_-_1 id=b",
    ]


@pytest.mark.parametrize("key", [{}, {"key": "id"}, {"key": "g:n/@v"}])
def test_xml_is_cut_within_its_ancestors_and_each_record_fails_alone(project, key):
    def write(**numbers):
        entries = (f'<entry><id>{id}</id><g:n v="{id}">{n}</g:n></entry>' for id, n in numbers.items())
        project.write("in.xml", FEED.format("".join(entries)))

    template = says("{f:id}", "f:feed/f:entry", n="../@site, xs:integer(*:n), count(../*)", at="current-dateTime()")
    project.write("m.xsl", sheet(template, f="urn:f"))
    write(a=1, b=2, c=3)
    project.configure(s=translated("in.xml", records="entry", **key)).sync()
    write(new=0, a=1, b="two", c=3)
    assert project.change(code=1) == ("changed", 2, 0)
    [error] = project.errors()
    assert 'm.xsl, line 3: FORG0001 Cannot convert string "two"' in error["message"]
    assert project.select("SELECT ?n { ?s e:n ?n }") == [("x 0 1",), ("x 1 1",), ("x 2 1",), ("x 3 1",)]


def article(pmid, title):
    return f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><T>{title}</T></MedlineCitation></PubmedArticle>"


def test_each_pubmed_article_is_a_set_of_its_own(project):
    def write(name, *records):
        doctype = '<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD//EN" "pubmed.dtd">'
        project.write(f"data/{name}.xml", f"{doctype}<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>")

    project.write("m.xsl", sheet(says("{.//PMID}", "PubmedArticleSet", t=".//T")))
    write(1, article(1, "a"), article(2, "b"), article(3, "c"))
    write(2, article(2, "d"), "<DeleteCitation><PMID>3</PMID></DeleteCitation>")
    project.configure(s=translated("data/")).sync()
    write(1, article(1, "a & b"), article(4, "e"))
    assert project.change(code=1) == ("changed", 1, 0)
    [error] = project.errors()
    assert (error["file"], error["message"][:30]) == ("pmid:1", "In 1.xml: The XML is malformed")
    assert project.select("SELECT ?t { ?s e:t ?t }") == [("a",), ("d",), ("e",)]


OAI = "http://www.openarchives.org/OAI/2.0/"
REPLY = f"""<OAI-PMH xmlns="{OAI}"><responseDate>2024-01-01T00:00:00Z</responseDate><ListRecords>
    <record><header><identifier>oai:x:1</identifier></header><metadata><m xmlns="">one</m></metadata></record>
    <record><header status="deleted"><identifier>oai:x:2</identifier></header></record></ListRecords></OAI-PMH>"""


@pytest.mark.parametrize(
    ("stylesheet", "said"),
    [(sheet(says(v="/m")), "one"), (sheet(says(v="/o:record/(o:header, o:metadata)"), o=OAI), "oai:x:1 one")],
    ids=["metadata", "header"],
)
def test_an_oai_record_is_its_metadata_unless_the_stylesheet_knows_the_protocol(project, stylesheet, said):
    assert run(project, stylesheet, content=REPLY).said == [f's v "{said}"']


def test_articles_are_harvested_from_pubmed(project):
    project.write("m.xsl", sheet(says("{.//PMID}", "PubmedArticleSet", t=".//ArticleTitle")))
    with Eutils() as server:
        server.put(1, "a")
        server.put(2, "b")
        project.configure(s=translated({"use": "pubmed", "url": server.url, "term": "x", "email": "me@example.edu"}))
        assert project.change() == ("changed", 2, 0)
    assert project.select("SELECT ?t { ?s e:t ?t }") == [("a",), ("b",)]


def test_harvested_oai_records_serve_a_new_stylesheet_too(project):
    project.write("m.xsl", sheet(says("x", t="local-name(*)")))
    with Repository() as server:
        server.put("a")
        project.configure(s=translated({"use": "oai", "url": server.url})).sync()
        assert project.select("SELECT ?t { ?s e:t ?t }") == [("dc",)]
        project.write("m.xsl", sheet(says("x", t="local-name(*)"), o=OAI))
        project.sync()
    assert project.select("SELECT ?t { ?s e:t ?t }") == [("record",)]


def test_real_articles_change_one_by_one_and_equal_a_fresh_sync(project, real_data, tmp_path):
    project.write("m.xsl", (ROOT / "benchmarks/pubmed.xsl").read_bytes())
    project.configure({"store": False}, s=translated("a.xml.gz"))
    for year in (2018, 2019):
        project.write("a.xml.gz", (real_data / f"harvest/pubmed/nlm-sample-{year}.xml.gz").read_bytes())
        assert project.sync()["status"] == "changed"
    fresh = project.fresh_copy(tmp_path / "fresh")
    fresh.sync()
    assert sorted(project.export()) == sorted(fresh.export())


@pytest.mark.parametrize(
    ("count", "size", "cores", "parts"),
    [(0, 0, 4, 0), (100, 10_000, 4, 1), (1000, 10_000, 4, 4), (30_000, 10_000, 4, 8), (9000, 100, 2, 2)],
)
def test_a_costly_format_gets_even_parts_for_all_cores(monkeypatch, count, size, cores, parts):
    monkeypatch.setenv("STOOK_THREADS", str(cores))
    found = even_parts({str(n): Entry(key=str(n), size=size) for n in range(count)}, is_costly=True, spread=False)
    lengths = sorted(map(len, found)) or [0]
    assert (len(found), sum(lengths)) == (parts, count)
    assert lengths[-1] - lengths[0] <= 1

"""Inputs of a given size or depth, for each stated limit and for what must need none."""

import bz2
import gzip
import io
import json
import lzma
import sqlite3
import zipfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

MB = 1 << 20
Files = dict[str, str | bytes]
Job = tuple[Files, list[str]]  # the files of a folder, and commands to run there; the last is the one that counts


@dataclass
class Case:
    """At the size ``below`` it succeeds. At ``past`` it is refused in these words; without words, it may succeed."""

    name: str
    job: Callable[[int], Job]
    below: int | None
    past: int | None = None
    words: str = ""
    is_cheap: bool = False  # enough for the test suite


def settings(source: object, **more: object) -> str:
    return json.dumps({"base": "http://e/", "prefixes": {"e": "http://e/"}, "sources": {"s": source}, **more})


def synced(name: str, content: str | bytes, **source: object) -> Job:
    return {"stook.yaml": settings({"from": name, **source}), name: content}, ["sync"]


def mapped(name: str, content: str | bytes, value: object = "$(a)", iterator: str = "", **more: object) -> Job:
    source = {"access": name, "iterator": iterator}
    mapping = {"sources": [source], "s": "ex:s", "po": [{"p": "ex:p", "o": value}], **more}
    return {"m.yml": json.dumps({"mappings": {"m": mapping}}), name: content}, ["map m.yml -o out.nq"]


def queried(query: str) -> Job:
    return synced("a.nt", triple())[0] | {"q.rq": query}, ["sync", "query @q.rq"]


def checked(content: str) -> Job:
    return {"stook.yaml": content}, ["check"]


def included(edn: str) -> Job:
    return {"stook.yaml": "include: base.edn", "base.edn": edn}, ["status"]


def matched(*paths: str) -> Job:
    rule = {"type": "e:T", "against": "s", "fields": {f"f{number}": path for number, path in enumerate(paths)}}
    return synced("a.nt", triple(), match=[rule])[0], ["check"]


def indexed(stanzas: list[str], *commands: str) -> Job:
    return synced("t.obo", "".join(stanzas), ontology="T")[0], ["sync", *commands]


def triple(value: str = '"o"') -> str:
    return f"<http://e/s> <http://e/p> {value} .\n"


def nested(start: str, middle: str, end: str, depth: int) -> str:
    return start * depth + middle + end * depth


def term(number: int, *parents: int, label: str = "") -> str:
    links = "".join(f"is_a: T:{each}\n" for each in parents if each >= 0)
    return f"[Term]\nid: T:{number}\nname: {label or f'term {number}'}\n{links}"


def calls(depth: int) -> object:
    value: object = "$(a)"
    for _ in range(depth):
        value = {"function": "grel:string_trim", "parameters": [["grel:valueParameter", value]]}
    return value


def aliases(levels: int) -> str:
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 10)}]" for n in range(levels)]
    return "\n".join(lines)


def mapping_with_authors(authors: str) -> Job:
    files, commands = mapped("t.csv", "a\n1\n")
    indented = "".join(f"  {line}\n" for line in authors.splitlines())
    return files | {
        "m.yml": f"authors:\n{indented}mappings: {json.dumps(json.loads(files['m.yml'])['mappings'])}"
    }, commands


def entities(levels: int) -> str:
    declared = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "ha"}">' for n in range(levels + 1))
    return f"<!DOCTYPE r [{declared}]>"


def rdf_xml(content: str, start: str = "") -> str:
    names = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e/"'
    return f'{start}<rdf:RDF {names}><T rdf:about="http://e/s">{content}</T></rdf:RDF>'


def comments(megabytes: int) -> bytes:
    return (b"#" * (MB - 1) + b"\n") * megabytes + triple().encode()


def zipped(members: Files) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def zips_in_zips(depth: int) -> bytes:
    content = zipped({"a.nt": triple()})
    for _ in range(depth - 1):
        content = zipped({"a.zip": content})
    return content


def workbook(last_row: int, text: str = "1") -> bytes:
    """Its cells are A1, A2 and one in the hundredth column."""
    schemas = "http://schemas.openxmlformats.org"
    cells = ((1, "A", "a"), (2, "A", text), (last_row, "CV", "x"))
    rows = "".join(f'<row r="{n}"><c r="{c}{n}" t="inlineStr"><is><t>{t}</t></is></c></row>' for n, c, t in cells)
    main, links = f'xmlns="{schemas}/spreadsheetml/2006/main"', f"{schemas}/officeDocument/2006/relationships"

    def link(kind: str, target: str) -> str:
        return f"""<Relationships xmlns="{schemas}/package/2006/relationships">
            <Relationship Id="r" Type="{links}/{kind}" Target="{target}"/></Relationships>"""

    return zipped(
        {
            "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f"""<workbook {main} xmlns:r="{links}">
                <sheets><sheet name="S" sheetId="1" r:id="r"/></sheets></workbook>""",
            "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/s.xml"),
            "xl/worksheets/s.xml": f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>",
        }
    )


def unequal_join(rows: int) -> Job:
    test = {
        "function": "grel:string_startsWith",
        "parameters": [["valueParameter", "$(a)"], ["string_sub", "x$(a)", "o"]],
    }
    return mapped("t.csv", "a\n" + "".join(f"{n}\n" for n in range(rows)), {"mapping": "m", "condition": test})


def article(size: int) -> Job:
    texts = f"<AbstractText>{'word ' * (MB // 5)}</AbstractText>" * (size // MB)
    citation = f"<PMID>1</PMID><Article><ArticleTitle>T</ArticleTitle><Abstract>{texts}</Abstract></Article>"
    content = f"<PubmedArticle><MedlineCitation>{citation}</MedlineCitation></PubmedArticle>"
    return synced("a.xml", f"<PubmedArticleSet>{content}</PubmedArticleSet>", format="pubmed")


def loaded(rows: int, columns: int, cell: int) -> Job:
    names = [f"c{number}" for number in range(columns)]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE t ({' text, '.join(names)} text)")
        database = db.serialize()
    lines = ["\t".join(names), *("\t".join([f"{row:x>{cell}}"] * columns) for row in range(rows))]
    return {"a.db": database, "a.t": "\n".join(lines) + "\n"}, ["load -c sqlite:///a.db -i a.t --key c0"]


def shared_calls(depth: int) -> Job:
    start = """@prefix : <http://w3id.org/rml/> . @prefix g: <http://users.ugent.be/~bjdmeest/function/grel.ttl#> .
        <m> :logicalSource [ :source "t.csv" ] ; :subjectMap [ :constant <a:s> ] ;
            :predicateObjectMap [ :predicate <a:p> ; :objectMap <v0> ] ."""
    inputs = "[ :parameter g:p_array_a ; :inputValueMap <v{0}> ], [ :parameter g:p_array_a ; :inputValueMap <v{0}> ]"
    levels = (
        f"<v{n}> :functionExecution [ :function g:array_join ; :input {inputs.format(n + 1)} ] ." for n in range(depth)
    )
    return {"m.ttl": "\n".join([start, *levels, f'<v{depth}> :reference "a" .']), "t.csv": "a\n1\n"}, ["map m.ttl"]


def json_ld(depth: int) -> Job:
    return synced("a.jsonld", nested('{"http://e/p": ', "1", "}", depth))


def triple_terms(depth: int) -> Job:
    return synced("a.ttl", triple(nested("<<( <a:s> <a:p> ", "1", " )>>", depth)))


STATED = [
    Case("a table's cell", lambda n: mapped("t.csv", f"a\n{'x' * n}\n"), 16 * MB - 99, 17 * MB, "16 MB"),
    Case("a sheet's cells", lambda n: mapped("t.xlsx", workbook(n // 100)), 49_000_000, 51_000_000, "50,000,000"),
    Case(
        "a JSON record",
        lambda n: mapped("t.json", f'[{{"a": 1, "b": "{"x" * n}"}}]', iterator="$[*]"),
        99 * MB,
        257 * MB,
        "STOOK_MEMORY",
    ),
    Case(
        "JSON's nesting",
        lambda n: mapped("t.json", f'{{"a": 1, "b": {nested("[", "", "]", n)}}}', iterator="$"),
        499,
        10**6,
        "",
        True,
    ),
    Case("nested functions", lambda n: mapped("t.csv", "a\n1\n", calls(n)), 40, 41, "40 levels", True),
    Case("pairs of a join", unequal_join, 3000, 10_001, "100,000,000"),
    Case("a Turtle term", lambda n: synced("a.ttl", triple(f'"{"x" * n}"')), 16 * MB - 999, 17 * MB, "16 MB"),
    Case(
        "an XML text", lambda n: mapped("t.xml", f"<r><a>{'x' * n}</a></r>", iterator="/r"), 9_999_000, 11 * MB, "10 MB"
    ),
    Case(
        "XML's nesting", lambda n: mapped("t.xml", nested("<a>", "", "</a>", n), iterator="/a"), 256, 258, "256", True
    ),
    Case("a PubMed article", article, 63 * MB, 66 * MB, "64 MB"),
    Case("JSON-LD's nesting", json_ld, 200, 201, "200", True),
    Case("nested triple terms", triple_terms, 200, 201, "200"),
    Case("a query's brackets", lambda n: queried("ASK " + nested("{", "", "}", n)), 200, 201, "200"),
    Case("gzip", lambda n: synced("a.nt.gz", gzip.compress(comments(n))), 255, 400, "500 times"),
    Case("bzip2", lambda n: synced("a.nt.bz2", bz2.compress(comments(1)) * n), 255, 100_000 // 50, "500 times"),
    Case("xz", lambda n: synced("a.nt.xz", lzma.compress(comments(8)) * (n // 8)), 248, 4000, "500 times"),
    Case(
        "a zip's members",
        lambda n: synced("a.zip", zipped({f"{i}.nt": comments(50) for i in range(n // 50)})),
        250,
        600,
        "500 times",
    ),
    Case("YAML's aliases", lambda n: mapping_with_authors(aliases(n)), 5, 9, "1,000,000"),
    Case("an EDN file", lambda n: included(f"[{';' * n}\n]"), MB - 9, MB, "1 MB", True),
    Case(
        "EDN's nesting",
        lambda n: included(
            f'[{{:name "a:a" :source "a" :target "a.ttl" :format :rdf :a/b {nested("[", "", "]", n - 2)}}}]'
        ),
        100,
        101,
        "100 levels",
        True,
    ),
    Case("a path's parts", lambda n: matched("/".join(["e:p"] * ((n + 1) // 2))), 99, 101, "100 parts", True),
    Case("a rule's fields", lambda n: matched(*["e:p"] * n), 50, 51, "50", True),
]

UNSTATED = [
    Case("a query's operators", lambda n: queried(f"ASK {{ FILTER({'1+' * n}1) }}"), 9000, 300_000, "10,000"),
    Case("a query's unions", lambda n: queried(f"ASK {{ {'{} UNION ' * n} {{}} }}"), 1000, 100_000, "10,000"),
    Case("a query's negations", lambda n: queried(f"ASK {{ FILTER({'!' * n}true) }}"), 1, 100_000),
    Case("a query's path", lambda n: queried(f"ASK {{ ?s {'a|' * n}a ?o }}"), 1000, 100_000),
    Case("a query's nested calls", lambda n: queried(f"ASK {{ FILTER({nested('STR(', '1', ')', n)}) }}"), 50, 190),
    Case(
        "a query's reified triples",
        lambda n: queried(f"ASK {{ {nested('<< ', '?s', ' ?p ?o >>', n)} ?p ?o }}"),
        5,
        50_000,
    ),
    Case("brackets in a query's text", lambda n: queried(f"ASK {{ FILTER('{'(' * n}') }}"), 300),
    Case("YAML's nesting", lambda n: checked("sources: " + nested("[", "", "]", n)), None, 100_000, "nested"),
    Case(
        "YAML's aliases of a long text",
        lambda n: checked(
            settings({"from": ["@"]}).replace(
                '["@"]', f"{{use: rest, params: {{{aliases(n).replace('x', 'x' * 10_000).replace(chr(10), ', ')}}}}}"
            )
        ),
        None,
        5,
    ),
    Case(
        "YAML's merges",
        lambda n: mapping_with_authors(
            "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(n))
        ),
        10,
        60,
        "1,000,000",
    ),
    Case(
        "XML's entities, mapped",
        lambda n: mapped("t.xml", f"{entities(n)}<r><a>&e{n};</a></r>", iterator="/r"),
        2,
        10,
        "entities",
        True,
    ),
    Case("XML's entities, as RDF", lambda n: synced("a.rdf", rdf_xml(f"<p>&e{n};</p>", entities(n))), 2, 10),
    Case("RDF/XML's nesting", lambda n: synced("a.rdf", rdf_xml(nested("<p><T>", "", "</T></p>", n))), 100, 100_000),
    Case("Turtle's nesting", lambda n: synced("a.ttl", triple(nested("[ <a:p> ", "1", "]", n))), 1000, 100_000),
    Case("Turtle's nested lists", lambda n: synced("a.ttl", triple(nested("(", "1", ")", n))), 1000, 100_000),
    Case(
        "Turtle's reified triples",
        lambda n: synced("a.ttl", triple(nested("<< <a:s> <a:p> ", "1", " >>", n))),
        1,
        100_000,
    ),
    Case("a list of equal values", lambda n: synced("a.ttl", triple(f"({'1 ' * n})")), 100_000),
    Case("triple terms in a mapping", lambda n: ({"m.ttl": triple_terms(n)[0]["a.ttl"]}, ["map m.ttl"]), None, 100_000),
    Case(
        "triple terms in shapes",
        lambda n: (
            synced("a.nt", triple(), steps=[{"use": "shacl", "shapes": "s.ttl"}])[0]
            | {"s.ttl": triple_terms(n)[0]["a.ttl"]},
            ["check"],
        ),
        None,
        100_000,
    ),
    Case(
        "OBO Graphs' nesting",
        lambda n: synced(
            "a.json", f'{{"graphs": [{{"id": "a:a", "x": {nested("[", "", "]", n)}}}]}}', format="obographs"
        ),
        500,
        10**6,
    ),
    Case(
        "a JSONPath's nesting",
        lambda n: mapped("t.json", '[{"a": 1}]', iterator=f"$[?{nested('(', '@.a', ')', n)}]"),
        20,
        5000,
    ),
    Case("an XPath's steps", lambda n: mapped("t.xml", "<r><a>1</a></r>", iterator="/r" + "/." * n), 50, 20_000),
    Case("archives in archives", lambda n: synced("a.zip", zips_in_zips(n)), 1, 1500),
    Case("a workbook's text", lambda n: mapped("t.xlsx", workbook(3, "x" * n)), MB, 600 * MB),
    Case(
        "a table's columns",
        lambda n: mapped("t.csv", "a," + ",".join(f"c{i}" for i in range(n)) + "\n1" + ",1" * n + "\n"),
        16_000,
        200_000,
        "1 MB",
    ),
    Case("a load of 200 columns", lambda n: loaded(n, 200, 8), 50_000),
    Case("a load of 10 KB cells", lambda n: loaded(n, 2, 10_000), 15_000),
    Case("a template's text", lambda n: mapped("t.csv", "a\n1\n", "x" * n + "$(a)"), MB),
    Case("a template's references", lambda n: mapped("t.csv", "a\n1\n", "$(a)-" * n), 400, 401, "400 references", True),
    Case("a template's brackets", lambda n: mapped("t.csv", "a\n1\n", "$(a" * n), None, 50_000, "never closed", True),
    Case(
        "an inline call's brackets",
        lambda n: mapped("t.csv", "a\n1\n", {"function": f'grel:string_trim(a = {" " * n}")'}),
        None,
        100_000,
    ),
    Case(
        "a mapping's conditions",
        lambda n: mapped(
            "t.csv", "a\n1\n", condition=[{"function": "equal", "parameters": [["str1", "$(a)"], ["str2", "1"]]}] * n
        ),
        30,
        100,
        "80 levels",
        True,
    ),
    Case("functions that share inputs", shared_calls, 4, 38, "20,000", True),
    Case(
        "a regular expression",
        lambda n: mapped(
            "t.csv",
            f"a\n{'a' * n}!\n",
            {
                "function": "grel:string_replace",
                "parameters": [["valueParameter", "$(a)"], ["p_string_find", "/(a+)+$/"], ["p_string_replace", "b"]],
            },
        ),
        100_000,
        None,
        "",
        True,
    ),
    Case(
        "an XPath's expression",
        lambda n: mapped("t.xml", f"<r><a>{'a' * n}!</a></r>", iterator="/r[matches(a, '^(a|a)+$')]"),
        None,
        60,
    ),
    Case("a path's text", lambda n: matched("-" * n), None, 200_000, "100 parts"),
    Case("a path's states", lambda n: matched("(e:a|e:b)*/e:a" + "/(e:a|e:b)" * n), 5, 14, "too many ways", True),
    Case("an OBO line", lambda n: indexed([term(0, label="word " * (n // 5))]), 5 * MB, 100 * MB),
    Case("an OBO file's empty lines", lambda n: indexed([term(0), "\n" * n, "comment: a\n", " " * n]), MB),
    Case("an OBO file's brackets", lambda n: indexed([term(0), "comment: a" + " {=" * n + "\n"]), 100_000),
    Case(
        "an SSSOM file's padding",
        lambda n: synced(
            "m.sssom.tsv", f"#a: {',' * n}b\nsubject_id\tpredicate_id\tobject_id\nA:1\tskos:exactMatch\tB:1\n"
        ),
        200_000,
    ),
    Case(
        "an ontology's comments",
        lambda n: synced("t.owl", "#" * n + "\n" + "# #\n \n" * n + triple(), ontology="T", format="ontology"),
        None,
        5000,
    ),
    Case(
        "a deep hierarchy",
        lambda n: indexed([term(i, i - 1) for i in range(n)], f"ontology paths T:{n - 1}"),
        2000,
        50_000,
        "STOOK_MEMORY",
    ),
    Case(
        "a cyclic hierarchy",
        lambda n: indexed([term(i, (i + 1) % n) for i in range(n)], "ontology paths T:1"),
        1000,
        20_000,
        "STOOK_MEMORY",
    ),
    Case(
        "a hierarchy of diamonds",
        lambda n: indexed([term(i, i - 1, i - 2) for i in range(n)], f"ontology paths T:{n - 1}"),
        200,
    ),
    Case(
        "a text of one word",
        lambda n: (indexed([term(0)])[0] | {"a.txt": "a" * n}, ["sync", "annotate a.txt -o out"]),
        20 * MB,
    ),
]

import bz2
import gzip
import io
import lzma
import random
import zipfile

import pyoxigraph as ox
import pytest

from stook.quads import blank_nodes
from support import XSD, canonical

TRIPLES = f"""<http://e/s> <http://e/p> "01"^^<{XSD}integer> .
<http://e/s> <http://e/p> "a \\"b\\" \\\\ <http://e/g> .\\n é 😀"@en .
<http://e/s> <http://e/p> " _:x " .
<http://e/s> <http://e/p> "" .
<http://e/s> <http://e/q> _:b .
_:b <http://e/p> <http://e/é> .
"""
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e/"'


def written(extension):
    return ox.serialize(ox.parse(TRIPLES, ox.RdfFormat.N_TRIPLES), format=ox.RdfFormat.from_extension(extension))


def zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("inner/a.ttl", content)
        members.writestr("README", "not RDF")
    return archive.getvalue()


def triples_of(project, name, content, **source):
    project.configure(a={"from": name, **source}).write(name, content)
    project.sync()
    return project("export", "--format", "ntriples").out


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((f"a.{extension}", written(extension)) for extension in ("ttl", "nt", "nq", "trig", "rdf", "jsonld", "n3")),
        ("A.TTL", b"\xef\xbb\xbf" + written("ttl").replace(b"\n", b"\r\n")),
        ("a.owl", b"@prefix : <http://e/> .\n" + written("ttl")),
        ("a.ttl.gz", gzip.compress(written("ttl"))),
        ("a.rdf.bz2", bz2.compress(written("rdf"))),
        ("a.jsonld.xz", lzma.compress(written("jsonld"))),
        ("not-really.nt.gz", written("nt")),
        ("a.zip", zipped(written("ttl"))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_syntax_gives_the_same_exact_terms(project, name, content):
    assert canonical(triples_of(project, name, content)) == canonical(TRIPLES)
    project.assert_store_agrees()


@pytest.mark.parametrize("name", ["o.nq", "o.trig", "o.jsonld", "o.ttl", "o.rdf", "o.nt.gz"])
def test_an_export_reads_back_the_same(project, name):
    before = triples_of(project, "a.nt", TRIPLES)
    project("export", "-o", project.folder / name)
    project.configure(b=name).sync("--prune")
    assert canonical(project("export", "--format", "ntriples").out) == canonical(before)


def test_named_graphs_and_triple_terms_are_kept(project):
    project.configure(a="a.trig").turtle(
        "a.trig", ":s :p 'a b' . :g { :s :p 'a b', :o, <<( :s :p 'c d' )>> } _:g { :s :p :o }"
    )
    project.sync()
    assert project.export()[:4] == [
        '<http://e/s> <http://e/p> "a b" <http://e/g> .',
        '<http://e/s> <http://e/p> <<( <http://e/s> <http://e/p> "c d" )>> <http://e/g> .',
        "<http://e/s> <http://e/p> <http://e/o> <http://e/g> .",
        '<http://e/s> <http://e/p> "a b" <http://e/graph/a> .',
    ]
    project.assert_store_agrees()


def test_a_long_literal_survives(project):
    line = f'<http://e/s> <http://e/p> "{"x y " * 1_500_000}" .\n'
    assert triples_of(project, "a.nt", line) == line
    project.assert_store_agrees()


def test_a_folder_leaves_out_hidden_files_and_names_those_it_cannot_read(project):
    project.configure(a="in", b="in/**/b*.ttl").turtle("in/a.ttl", ":s :p 1 .")
    project.turtle("in/deep/er/b.ttl", "<#it> :p 2 .")
    project.write("in/.a.ttl", "a swap file")
    project.write("in/README.md", "words")
    assert "Left out 1 file that the format 'rdf' does not read: README.md" in project("sync").err
    assert len(project.export("a")) == 2
    assert project.export("b")[0].startswith("<http://e/deep/er/b.ttl#it>")


def test_xml_in_any_encoding_with_internal_entities(project):
    content = f"""<?xml version="1.0" encoding="ISO-8859-1"?>\r\n<!DOCTYPE rdf:RDF [<!ENTITY e 'http://e/'>]>
        <rdf:RDF {RDF}><rdf:Description rdf:about="&e;s"><p>é\r\nü</p></rdf:Description></rdf:RDF>"""
    assert triples_of(project, "a.rdf", content.encode("latin-1")) == '<http://e/s> <http://e/p> "é\\nü" .\n'


def test_large_xml_is_read_in_pieces_that_share_their_context(project):
    items = "".join(
        f'<rdf:Description rdf:about="{i}"><p>{i}</p><q rdf:nodeID="n"/></rdf:Description>' for i in range(9000)
    )
    lines = triples_of(
        project, "a.rdf", f'<rdf:RDF {RDF} xml:base="http://b/" xml:lang="de">{items}</rdf:RDF>'
    ).splitlines()
    assert {f'<http://b/{i}> <http://e/p> "{i}"@de .' for i in range(9000)} < set(lines)
    assert (len(lines), len({line.split()[2] for line in lines})) == (18_000, 9001)


@pytest.mark.parametrize("kind", ["outside", "bomb"])
def test_xml_loads_no_outside_entity_and_bounds_the_internal_ones(project, kind):
    secret = project.write("secret.txt", "hidden")
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    entities = laughs if kind == "bomb" else f'<!ENTITY e12 SYSTEM "{secret.as_uri()}">'
    body = f'<rdf:RDF {RDF}><rdf:Description rdf:about="http://e/s"><p>&e12;</p></rdf:Description></rdf:RDF>'
    project.configure(a="a.rdf").write("a.rdf", f"<!DOCTYPE rdf:RDF [{entities}]>{body}")
    assert project.sync(code=1)["status"] == "failed"
    assert project.export() == []


def test_json_ld_takes_listed_contexts_from_the_project(project):
    project.write("context.json", '{"@context": {"name": "http://e/name"}}')
    options = {"use": "rdf", "contexts": {"https://example.org/c": "context.json"}}
    content = '{"@context": "https://example.org/c", "@id": "http://e/s", "name": "x", "undefined": 1}'
    assert triples_of(project, "a.jsonld", content, format=options) == '<http://e/s> <http://e/name> "x" .\n'
    project.edit("context.json", "e/name", "e/title")
    assert project.change() == ("changed", 1, 1)


def test_json_ld_reports_what_the_standard_would_drop_in_silence(project):
    project.configure(a="a.jsonld").write(
        "a.jsonld", '{"@id": "http://e/s", "http://e/p": [1,\n{"@id": "http://e/a b"}]}'
    )
    assert project.change(code=1) == ("changed", 1, 0)
    assert [(each["line"], each["message"][:14]) for each in project.errors()] == [(2, "'http://e/a b'")]


def ontology(classes, dice):
    axioms = [f":C{i} :sub [ a :Restriction ; :on :p ; :some [ :union ( :C{i % 3} :D :D ) ] ] ." for i in classes]
    axioms += ["[ a :AllDisjoint ; :members ( :A :B ) ] ."] * 2 + ["_:x :next _:y . _:y :next _:z . _:z :next _:x ."]
    dice.shuffle(axioms)
    return "\n".join(axioms)


def test_a_reordered_ontology_is_no_change_and_one_axiom_is_a_few_triples(project):
    dice = random.Random(1)
    project.configure(a="a.ttl").turtle("a.ttl", ontology(range(50), dice))
    assert project.change() == ("changed", 50 * 11 + 2 * 6 + 3, 0)
    project.turtle("a.ttl", ontology(range(50), dice))
    assert project.change() == ("unchanged", 0, 0)
    project.turtle("a.ttl", ontology(range(51), dice))
    assert project.change() == ("changed", 11, 0)
    project.assert_store_agrees()


def test_the_real_ontology_reordered_is_no_change(project, real_data):
    from lxml import etree

    root = etree.parse(real_data / "harvest/vivo/vivo.owl").getroot()
    assert len(triples_of(project, "vivo.owl", etree.tostring(root)).splitlines()) == 6810
    root[:] = root[::-1]
    project.write("vivo.owl", etree.tostring(root))
    assert project.change() == ("unchanged", 0, 0)


def test_blank_nodes_of_two_files_stay_apart(project):
    project.configure(a="in")
    for name in "ab":
        project.turtle(f"in/{name}.ttl", "_:x :p 1 .")
    assert project.change() == ("changed", 2, 0)


@pytest.mark.parametrize("seed", range(300))
def test_labels_keep_the_shape_and_ignore_order_and_names(seed):
    dice = random.Random(seed)
    nodes = [f"_:n{i}" for i in range(dice.randint(1, 9))]
    shape = {
        ("-", dice.choice([*nodes, "<s>"]), dice.choice("pq"), dice.choice([*nodes, "1"]))
        for _ in range(dice.randint(1, 12))
    }

    def relabelled(statements):
        labels = blank_nodes.label(statements, "scope")
        assert len(set(labels.values())) == len(labels)
        return {tuple(labels.get(term, term) for term in statement) for statement in statements}

    renamed = dict(zip(nodes, dice.sample(nodes, len(nodes)), strict=True))
    other = [
        tuple(renamed.get(term, term) for term in statement) for statement in dice.sample(sorted(shape), len(shape))
    ]
    assert relabelled(sorted(shape)) == relabelled(other)


def test_a_long_list_of_equal_items_is_labelled_whole():
    chain = [("-", f"_:{i}", "rest", f"_:{i + 1}") for i in range(30_000)]
    assert blank_nodes.label(chain, "") == blank_nodes.label(chain[::-1], "")

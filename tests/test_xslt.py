"""What a stylesheet can do, and what it cannot."""

import hashlib
import signal
import socket
import subprocess
import sys

import pytest

from stook_plugins.formats.xslt import saxon
from stylesheets import run, says, sheet, translated
from support import stook

TEXT = '<xsl:output method="text"/><xsl:template match="/">{}</xsl:template>'
ABOUT = '<rdf:Description rdf:about="http://e/s"><e:p>é</e:p></rdf:Description>'
HARVESTER = "java:org.vivoweb.harvester.util.xslt"


def writes(content):
    return f'<xsl:template match="/">{content}</xsl:template>'


@pytest.mark.parametrize(
    "stylesheet",
    [
        sheet('<xsl:output encoding="ISO-8859-1" indent="yes"/>', says(p="'é'"), version="1.0"),
        sheet(writes(f"<xsl:comment>c</xsl:comment>{ABOUT}")),
        sheet(says(p="map{1: 'É'}?1 => lower-case()"), version="3.0"),
        sheet(TEXT.format('@prefix e: &lt;http://e/> . e:s e:p "é" .')),
        sheet(TEXT.format('&lt;s> &lt;http://e/p> "é" .')),
        sheet(TEXT.format('{"@id": "s", "http://e/p": "é"}')),
        '<!DOCTYPE s SYSTEM "none.dtd" [<!ENTITY v "é">]>' + sheet(says(p="'&v;'")),
        sheet(says(p="'é'")).encode("utf-16"),
        sheet(ABOUT).replace("xsl:stylesheet", "rdf:RDF").replace("version", "xsl:version"),
    ],
    ids=["1.0", "bare node", "3.0", "turtle", "relative", "json-ld", "entities", "utf-16", "simplified"],
)
def test_any_kind_of_stylesheet_and_of_rdf(project, stylesheet):
    assert run(project, stylesheet).said == ['s p "é"']


def test_what_cannot_stand_in_an_iri_is_encoded(project):
    outcome = run(project, sheet(says("{a}", p="1")), content="<a>Jo Li|5%/é%20[1]#a#b</a>")
    assert outcome.said == ['Jo%20Li%7C5%25/é%20%5B1%5D#a%23b p "1"']


@pytest.mark.parametrize(
    ("template", "told"),
    [
        ("", "wrote text and no RDF/XML: 'words'"),
        (writes("<html/>"), "<html>, which is in no namespace"),
        (writes(ABOUT * 2), "several roots"),
        (writes('<rdf:RDF><e:T rdf:nodeID="1 2"/></rdf:RDF>'), "not valid RDF/XML"),
        (TEXT.format("no turtle"), "not valid TriG"),
        (says(p="xs:integer(concat(a, 'é€'))"), 'line 3: FORG0001 Cannot convert string "wordsé€"'),
        (writes('\n<xsl:message terminate="yes">No id.</xsl:message>'), "line 4: XTMM9000 Processing terminated"),
        (writes('<xsl:result-document>\n\n<xsl:value-of select="1 + a"/></xsl:result-document>'), "line 5: FORG0001"),
    ],
)
def test_a_result_that_is_not_rdf_is_an_error(project, template, told):
    outcome = run(project, sheet(template), content="<a>words</a>", code=1)
    assert told in outcome.err
    assert not outcome.lines


def test_result_documents_join_the_record_and_no_file_is_written(project, tmp_path):
    person = '<rdf:Description rdf:about="http://e/{.}"><e:p rdf:nodeID="n"/></rdf:Description>'
    each = f'<xsl:result-document href="{tmp_path.as_uri()}/out/{{.}}.xml" indent="yes">{person}</xsl:result-document>'
    text = '<xsl:result-document href="t" method="text">&lt;t> &lt;p> "é;" .</xsl:result-document>'
    stylesheet = sheet(writes(f'<rdf:RDF><xsl:for-each select="a/b">{each}</xsl:for-each>{text}{ABOUT}</rdf:RDF>'))
    for flags in ([], ["--trusted"]):
        one, two, *others = run(project, stylesheet, *flags, content="<a><b>1</b><b>2</b></a>").said
        assert (one[:6], two[:6], others) == ("1 p _:", "2 p _:", ['s p "é"', 't p "é;"'])
        assert one[1:] != two[1:]
    assert not (tmp_path / "out").exists()


def test_a_result_that_marks_itself_can_be_skipped(project):
    node = '<e:T rdf:about="http://e/{*/b}"><xsl:if test="*/b = 2"><Ignore>Y</Ignore></xsl:if></e:T>'
    project.write("m.xsl", sheet(writes(node)))
    project.write("in.xml", "<a><b>1</b><b>2</b></a>")
    assert "set 'skip'" in project.configure(s=translated("in.xml", records="b"))("sync", code=1).err
    project.configure(s=translated("in.xml", records="b", skip="//Ignore = 'Y'")).sync()
    assert project.select("SELECT ?s { ?s a e:T }") == [("http://e/1",)]


def test_the_harvesters_functions_parameters_and_a_fixed_clock(project):
    template = says(
        a="t:normalizeAuthorName('DE LA cruz', 'ana', ()), t:normalizeAuthorName('', 'a', 'b')",
        b="h:getMD5(a), h:getSHA256(h:getMD5(a))",
        c="d:dateTime(), current-date(), 'current-date()'",
        d="$n + 1, $on",
    )
    prefixes = {
        "t": f"{HARVESTER}.AuthorTools",
        "h": f"{HARVESTER}.StringHash",
        "d": "http://exslt.org/dates-and-times",
    }
    parameters = '<xsl:param name="n" as="xs:integer"/><xsl:param name="on" as="xs:boolean"/>'
    project.write("m.xsl", sheet(parameters, template, **prefixes))
    project.write("in.xml", "<a>é; x</a>")
    project.configure(s=translated("in.xml", now="2020-03-04T05:06:07Z", parameters={"n": 2, "on": True})).sync()
    md5 = hashlib.md5("é; x".encode()).hexdigest()
    assert [value for _, value in project.select("SELECT ?a ?b { e:s ?a ?b }")] == [
        "De La Cruz A ",
        f"{md5} {hashlib.sha256(md5.encode()).hexdigest()}",
        "2020-03-04T05:06:07Z 2020-03-04Z current-date()",
        "3 true",
    ]


def test_generated_ids_differ_between_records_and_not_between_runs(project):
    ids = "generate-id(@id), generate-id($tree/*), generate-id() = generate-id(key('k', generate-id()))"
    declarations = '<xsl:variable name="tree"><t/></xsl:variable><xsl:key name="k" match="b" use="generate-id(.)"/>'
    project.write("m.xsl", sheet(declarations, says("{generate-id()}", "a/b", p=ids)))
    project.write("in.xml", '<a><b id="2"/><b id="3"/></a>')
    project.configure(s=translated("in.xml", records="b", key="@id")).sync()
    words = [word for row in project.select("SELECT ?s ?p { ?s e:p ?p }") for word in " ".join(row).split()]
    assert (len(set(words)), words.count("true")) == (7, 2)
    project.write("in.xml", '<a><b id="1"/><b id="2"/><b id="3"/></a>')
    assert project.change("--force") == ("changed", 1, 0)


def test_modules_and_look_ups_are_pinned_and_a_change_to_one_runs_the_source(project):
    look_ups = "document('../codes/é 1.xml'), document('')//e:own, unparsed-text('../codes/t.txt'), doc-available('x')"
    project.write("lib/a.xsl", sheet('<xsl:include href="b.xsl"/><e:own>own</e:own>', variable("a", look_ups)))
    project.write("lib/b.xsl", sheet(variable("b", "'b'"), variable("c", "'lower'")))
    project.write("m.xsl", sheet('<xsl:import href="lib/a.xsl"/>', variable("c", "'c'"), says(p="$a, $b, $c")))
    project.write("codes/é 1.xml", '<!DOCTYPE c SYSTEM "none.dtd"><c>one</c>')
    project.write("codes/t.txt", "é")
    project.write("in.xml", "<a/>")
    told = project.configure(s=translated("in.xml"))("check", code=2).err
    assert "lib/a.xsl, line 4: The stylesheet reads '../codes/é 1.xml', which it is not given" in told
    assert "cannot read 'codes/é 1.xml'" in project("sync", code=1).err
    project.configure(s=translated("in.xml", files="codes"))("check")
    project.sync()
    assert project.select("SELECT ?p { ?s e:p ?p }") == [("one own é false b c",)]
    assert project.change() == ("unchanged", 0, 0)
    for name, old, new in [("lib/b.xsl", "'b'", "'B'"), ("codes/é 1.xml", "one", "two")]:
        project.edit(name, old, new)
        assert project.change() == ("changed", 1, 1)


def variable(name, value):
    return f'<xsl:variable name="{name}" select="{value}"/>'


@pytest.mark.parametrize(
    ("main", "module", "told"),
    [
        (['<xsl:variable\nname="a"\nselect="1"/>', says(p="$nothing")], "", "m.xsl, line 6: XPST0008"),
        (['<xsl:include href="sub/n.xsl"/>'], "\n\n" + says(p="1 +"), "sub/n.xsl, line 5: XPST0003"),
        (['<xsl:include href="sub/n.xsl"/>'], "<open>", "sub/n.xsl, line 4: The XML is malformed"),
        (['<xsl:include href="sub/n.xsl"/>'], '<xsl:include href="../m.xsl"/>', "itself"),
        (["", '<xsl:import href="gone.xsl"/>'], "", "m.xsl, line 4: The module 'gone.xsl' is missing"),
        (
            [says(p="j:f(1)")],
            "",
            "m.xsl, line 3: XPST0017 Cannot find a 1-argument function named Q{java:a.B}f(). Java",
        ),
    ],
)
def test_check_compiles_and_names_the_line(project, main, module, told):
    project.write("m.xsl", sheet(*main, j="java:a.B"))
    project.write("sub/n.xsl", sheet(module))
    assert told in project.configure(s=translated("in.xml"))("check", code=2).err


def test_a_broken_stylesheet_takes_nothing_away(project):
    project.write("m.xsl", sheet(says(p="1")))
    project.write("in.xml", "<a/>")
    project.configure(s=translated("in.xml")).sync()
    project.write("m.xsl", sheet(says(p="1 +")))
    assert "m.xsl, line 3" in project("sync", code=None).err
    assert len(project.export()) == 1


NESTED = """<xsl:namespace-alias stylesheet-prefix="a" result-prefix="xsl"/>
    <xsl:variable name="c"><configuration xmlns="http://saxon.sf.net/ns/configuration" edition="HE"/></xsl:variable>
    <xsl:variable name="t"><a:stylesheet version="3.0"><a:template match="/">
        <a:value-of select="unparsed-text('FILE'), environment-variable('PRIVATE')"/></a:template></a:stylesheet>
    </xsl:variable>"""


@pytest.mark.parametrize(
    "expression",
    [
        "document('private.xml')",
        "document('PATH')",
        "unparsed-text('FILE')",
        "collection('FILE/..?select=private.xml')",
        "environment-variable('PRIVATE')",
        "parse-xml('&lt;!DOCTYPE a [&lt;!ENTITY e SYSTEM &quot;FILE&quot;>]>&lt;a>&amp;e;&lt;/a>')",
        """transform(map{'stylesheet-node': $t, 'source-node': .,
            'vendor-options': map{QName('http://saxon.sf.net/', 'configuration'): $c}})?output""",
    ],
    ids=lambda expression: expression[:18],
)
def test_only_a_trusted_stylesheet_reads_files_and_variables(project, tmp_path, monkeypatch, expression):
    monkeypatch.setenv("PRIVATE", "hush")
    project.write("private.xml", "<s>hush</s>")
    (file := tmp_path / "private.xml").write_text("<s>hush</s>")
    stylesheet = sheet(NESTED, says(p=expression), version="3.0", a="urn:alias")
    stylesheet = stylesheet.replace("FILE/..", tmp_path.as_uri()).replace("FILE", file.as_uri())
    stylesheet = stylesheet.replace("PATH", str(file))
    outcome = run(project, stylesheet, code=None)
    assert "hush" not in outcome.out + outcome.err
    assert "hush" in run(project, stylesheet, "--trusted").out


def test_no_url_or_module_from_elsewhere_is_loaded(project, tmp_path):
    (tmp_path / "outside.xsl").write_text(sheet(says(p="1")))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/x"
        assert "'trusted: true'" in run(project, sheet(says(p=f"document('{url}')")), code=1).err
        for address in (url, "../outside.xsl", tmp_path / "outside.xsl"):
            assert "is missing, or no stylesheet" in run(project, sheet(f'<xsl:import href="{address}"/>'), code=2).err
        for flags in ([], ["--trusted"]):
            content = f'<!DOCTYPE a SYSTEM "{url}" [<!ENTITY v "é">]><a>&v;</a>'
            assert run(project, sheet(says(p="a")), *flags, content=content).said == ['s p "é"']
            content = f'<!DOCTYPE a [<!ENTITY v SYSTEM "{url}">]><a>&v;</a>'
            assert "malformed" in run(project, sheet(says(p="a")), *flags, content=content, code=1).err
        with pytest.raises(BlockingIOError):
            server.accept()


ENDLESS = """<xsl:function name="e:f"><xsl:param name="n"/>
    <xsl:sequence select="if ($n = 'fine') then 1 else if ($n = 'deep') then 1 + e:f($n) else e:f($n)"/>
    </xsl:function>"""


@pytest.mark.parametrize(
    ("kinds", "added", "causes"),
    [
        ("fine deep endless fine", 2, ["infinite recursion", "past the limit of 0.3 seconds"]),
        ("fine endless endless endless fine", 1, [*["past the limit"] * 3, "It was not tried"]),
    ],
)
def test_an_endless_recursion_costs_its_record(project, kinds, added, causes):
    project.write("m.xsl", sheet(ENDLESS, says("{@id}", "a/b", p="e:f(string(.))")))
    project.write("in.xml", "<a>" + "".join(f'<b id="{n}">{each}</b>' for n, each in enumerate(kinds.split())) + "</a>")
    project.configure(s=translated("in.xml", records="b", key="@id", timeout=0.3))
    assert project.sync(code=1)["added"] == added
    errors = sorted(project.errors(), key=lambda each: each["file"])
    assert all(cause in each["message"] for cause, each in zip(causes, errors, strict=True))


def test_a_crash_of_saxon_is_an_error(project, monkeypatch):
    start = subprocess.Popen

    def doomed(*arguments, **options):
        worker = start(*arguments, **options)
        worker.send_signal(signal.SIGSEGV)
        return worker

    monkeypatch.setattr(saxon.subprocess, "Popen", doomed)
    assert "m.xsl: Saxon ended with code -11" in run(project, sheet(says(p="1")), code=1).err


def test_a_missing_extra_gives_its_install_command(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "saxonche", None)
    assert "pip install 'stook[xslt]'" in run(project, sheet(says(p="1")), code=1).err


def test_map_writes_the_sound_records_and_overwrites_no_input(project, tmp_path):
    stylesheet = sheet('<xsl:param name="n"/>', says("{.}", "a/b", p="xs:integer(.) + $n"))
    flags = "--records", "b", "--param", "n=2"
    outcome = run(project, stylesheet, *flags, content="<a><b>1</b><b>x</b></a>", code=1)
    assert outcome.said == ['1 p "3"']
    assert "Nothing was written" not in outcome.err
    assert "This is an input" in run(project, stylesheet, "-o", project.folder / "in.xml", code=2).err
    assert "no parameter 'nn'. Did you mean 'n'?" in run(project, stylesheet, "--param", "nn=1", code=2).err
    assert "--input FILE" in stook("map", project.folder / "m.xsl", code=2).err
    assert "no such file" in stook("map", project.folder / "m.xsl", "--input", tmp_path / "none", code=1).err

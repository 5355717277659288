"""The formats pubmed and oai_dc, on files."""

import gzip
import os
import shutil

import pytest

import articles
import pubmed as benchmark
from harvested import INDIVIDUAL, article, article_set, author, deletion, oai, record, titles
from stook.plugin import Document
from stook_plugins.formats.works import PubMed, article_sets, dublin_core, pubmed
from stook_plugins.formats.works.model import date_in
from stook_services.fetcher import splits
from support import ROOT

WITHOUT_STORE = {"store": False}


@pytest.fixture
def papers(project, monkeypatch):
    """Its files count as large and settled, so that those that are untouched are not split again."""
    monkeypatch.setattr(splits, "LARGE_BYTES", 0)
    monkeypatch.setattr(splits, "_SETTLED_SECONDS", 0)
    return project.configure(WITHOUT_STORE, papers={"from": "in/", "format": "pubmed"})


@pytest.fixture
def transformed(monkeypatch):
    keys, read = [], PubMed.read
    monkeypatch.setattr(PubMed, "read", lambda self, document: keys.append(document.key) or read(self, document))
    return keys


def assert_fresh(project, tmp_path):
    fresh = project.fresh_copy(tmp_path / "fresh")
    fresh.sync()
    assert project.export() == fresh.export()


def read(text):
    [document] = article_sets.articles(Document("a.xml", article_set(text).encode()))
    return pubmed.read(document)


def test_an_article_in_the_shapes_of_vivo(project):
    first = author(
        "Ó Ré",
        "Ann B",
        """<Identifier Source="ORCID">http://orcid.org/0000-0002-1825-0097</Identifier>
        <AffiliationInfo><Affiliation>Example U. ann@example.edu.</Affiliation></AffiliationInfo>""",
    )
    group = "<Author><CollectiveName>The <i>X</i> Group</CollectiveName></Author>"
    second = author("Lee", "Bo", "<AffiliationInfo><Affiliation>Elsewhere</Affiliation></AffiliationInfo>")
    more = """<Abstract><AbstractText Label="AIM">CO<sub>2</sub> &lt;
        "5" \\</AbstractText><AbstractText/><AbstractText>End.</AbstractText></Abstract>"""
    after = """<CommentsCorrections><PMID>9</PMID></CommentsCorrections><KeywordList><Keyword> </Keyword></KeywordList>
        <MeshHeadingList><MeshHeading><DescriptorName UI="D01">Mice</DescriptorName></MeshHeading></MeshHeadingList>"""
    text = article(1, "<i>E. coli</i> <b>in</b> mice", authors=first + group + second, more=more, after=after)
    project.configure(papers={"from": "a.xml", "format": "pubmed"}).write("a.xml", article_set(text))
    project.sync()
    assert project.select(
        """SELECT ?a ?b ?c ?d ?e ?f { ?w a bibo:AcademicArticle ; bibo:pmid "1" ; rdfs:label ?a ; bibo:abstract ?b ;
        vivo:hasSubjectArea ?c ; vivo:dateTimeValue [ vivo:dateTime ?d ; vivo:dateTimePrecision vivo:yearPrecision ] ;
        vivo:hasPublicationVenue [ a bibo:Journal ; rdfs:label ?e ; vivo:publicationVenueFor ?w ] .
        ?c rdfs:label ?f }"""
    ) == [
        (
            "E. coli in mice",
            'AIM: CO2 < "5" \\ End.',
            "http://id.nlm.nih.gov/mesh/D01",
            "2020-01-01T00:00:00",
            "J",
            "Mice",
        )
    ]
    assert project.select(
        """SELECT ?a ?b ?c { ?role a vivo:Authorship ; vivo:rank ?a ; vivo:relates ?work, ?who .
        ?work bibo:pmid [] ; vivo:relatedBy ?role . ?who vivo:relatedBy ?role ; rdfs:label ?b ; a ?c
        FILTER (?who != ?work) }"""
    ) == [
        ("1", "Ó Ré, Ann B", "http://xmlns.com/foaf/0.1/Person"),
        ("2", "The X Group", "http://xmlns.com/foaf/0.1/Organization"),
        ("3", "Lee, Bo", "http://xmlns.com/foaf/0.1/Person"),
    ]
    assert project.select(
        """SELECT ?a ?b ?c ?d ?e { ?a vivo:orcidId ?b ; obo:ARG_2000028 [ vcard:hasName/vcard:givenName ?c ;
        vcard:hasEmail/vcard:email ?d ; vcard:hasOrganizationName/vcard:organizationName ?e ] }"""
    ) == [
        (
            f"{INDIVIDUAL}pmid1-author-%C3%B3-r%C3%A9-a",
            "https://orcid.org/0000-0002-1825-0097",
            "Ann B",
            "ann@example.edu",
            "Example U. ann@example.edu.",
        )
    ]
    assert not [line for line in project.export() if ' "" ' in line]


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("<Year>2001</Year><Month>Feb</Month><Day>3</Day>", "2001-02-03"),
        ("<Year>2001</Year><Month>02</Month><Day>30</Day>", "2001-02"),
        ("<Year>2001</Year><Season>Spring</Season>", "2001"),
        ("<MedlineDate>1998 Dec-1999 Jan</MedlineDate>", "1998-12"),
        ("<MedlineDate>2000 Dec 23- 30</MedlineDate>", "2000-12-23"),
        ("<MedlineDate>1975-1976</MedlineDate>", "1975"),
        ("<MedlineDate>2010-11</MedlineDate>", "2010"),
        ("<MedlineDate>Summer 2003</MedlineDate>", "2003"),
        ("<MedlineDate>n.d.</MedlineDate>", ""),
    ],
)
def test_a_date_is_as_precise_as_it_is_written(written, date):
    assert read(article(1, date=written)).date == date


@pytest.mark.parametrize(
    ("written", "pages"),
    [
        ("217-64", ("217", "264")),
        ("99-104", ("99", "104")),
        ("S12-9", ("S12", "S19")),
        ("e1001", ("e1001", "")),
        ("1204-6; author reply 1206-7", ("1204", "1206")),
        ("iii-ix", ("iii", "ix")),
        ("[3000 words; 20 paragraphs]", ("", "")),
    ],
)
def test_page_ranges_are_spelled_out(written, pages):
    work = read(article(1, more=f"<Pagination><MedlinePgn>{written}</MedlinePgn></Pagination>"))
    assert (work.first_page, work.last_page) == pages


@pytest.mark.parametrize(
    ("places", "owners"),
    [
        (["U. x@e.org.", "V."], ["Ames"]),
        (["U. x@e.org.", "U. x@e.org."], []),
        (["U. j.bell@e.org.", "U. j.bell@e.org."], ["Bell"]),
        (["U. j.bell@e.org.", ""], []),
        (["U. ames@e.org", ""], ["Ames"]),
    ],
)
def test_an_address_goes_only_to_whom_it_clearly_belongs(places, owners):
    listed = (
        author(name, more=f"<AffiliationInfo><Affiliation>{place}</Affiliation></AffiliationInfo>")
        for name, place in zip(("Ames", "Bell"), places, strict=True)
    )
    assert [each.family for each in read(article(1, authors="".join(listed))).agents if each.emails] == owners


def test_an_author_keeps_the_iri_when_the_list_is_corrected_and_namesakes_stay_apart():
    before = read(article(1, authors=author("Li", "Y") + author("Li", "Yan")))
    after = read(article(1, authors=author("New") + author("Li", "Yu") + author("Li", "Yan")))
    slugs = [each.slug for each in before.agents]
    assert slugs == [each.slug for each in after.agents[1:]] == ["author-li-y", "author-li-y~2"]


def test_journals_without_an_issn_stay_apart():
    numbered = "<MedlineJournalInfo><NlmUniqueID>{}</NlmUniqueID></MedlineJournalInfo>".format
    kinds = [{"after": numbered(1)}, {"after": numbered(2)}, {}, {"journal": "<Title>K</Title>"}, {"journal": ""}]
    venues = [read(article(1, **kind)).venue for kind in kinds]
    assert venues == ["journal-nlm-1", "journal-nlm-2", "journal-j", "journal-k", ""]


@pytest.mark.parametrize(
    ("chapter", "expected"),
    [
        (
            f"<ArticleTitle>Part</ArticleTitle><AuthorList Type='authors'>{author('Au')}</AuthorList>",
            ("bibo:Chapter", "Part", "Whole", ["author-au-a"]),
        ),
        ("", ("bibo:Book", "Whole", "", ["editor-ed-a"])),
    ],
)
def test_a_chapter_has_its_own_title_and_authors(chapter, expected):
    book = f"<Book><BookTitle>Whole</BookTitle><AuthorList Type='editors'>{author('Ed')}</AuthorList></Book>"
    work = read(f"<PubmedBookArticle><BookDocument><PMID>1</PMID>{book}{chapter}</BookDocument></PubmedBookArticle>")
    assert (work.kind, work.title, work.venue_title, [each.slug for each in work.agents]) == expected


PLAIN = article_set(article(1, "é"), article(2), deletion(3))


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(PLAIN.encode()),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace('"1.0" ', '"1.0" encoding="ISO-8859-1"').encode("latin-1"),
        PLAIN.replace("\n<Pub", "\n\n\t  <Pub").replace("Set>", "Set >").encode(),
        PLAIN.replace("<PubmedArticleSet>", '<PubmedArticleSet xmlns:x="urn:x">').encode(),
        article_set(article(1, "é"), f"<!-- {article(4)} {deletion(1)} -->", article(2), deletion(3)).encode(),
        (article_set(article(1, "é")) + article_set(article(2), deletion(3))).encode(),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("chunk", [400, 1 << 20])
def test_a_document_does_not_depend_on_what_is_around_it(content, chunk, monkeypatch):
    expected = list(article_sets.articles(Document("a", PLAIN.encode())))
    monkeypatch.setattr(article_sets, "_CHUNK", chunk)
    assert list(article_sets.articles(Document("a", content))) == expected
    assert [each.key for each in expected] == ["pmid:1", "pmid:2", "pmid:3"]


def test_an_article_takes_along_the_entities_and_prefixes_that_it_needs():
    text = article(1, "&own; <m:mi>x</m:mi> <![CDATA[</PubmedArticle>]]>")
    content = f'<!DOCTYPE a [<!ENTITY own "O">]><PubmedArticleSet xmlns:m="urn:m">{text}{article(2)}</PubmedArticleSet>'
    read = [pubmed.read(each).title for each in article_sets.articles(Document("a", content.encode()))]
    assert read == ["O x </PubmedArticle>", "T2"]


def test_later_files_act_on_earlier_ones(papers, tmp_path, transformed):
    papers.write("in/1.xml", article_set(*map(article, range(1, 5))))
    papers.write("in/1.xml.md5", "left out")
    steps = [
        ("in/3.xml", [article(1, "new"), deletion(2, 9)], ["T3", "T4", "new"], ["pmid:1"]),
        ("in/2.xml", [article(1, "between"), article(2, "between"), deletion(3)], ["T4", "new"], []),
        (
            "in/3.xml",
            [deletion(3, 4), article(3, "back")],
            ["back", "between", "between"],
            ["pmid:1", "pmid:2", "pmid:3"],
        ),
        ("in/3.xml", None, ["T4", "between", "between"], ["pmid:4"]),
    ]
    papers.sync()
    for name, records, expected, again in steps:
        papers.write(name, article_set(*records)) if records else papers.remove(name)
        transformed.clear()
        papers.sync("--accept")
        assert (titles(papers), sorted(transformed)) == (expected, again)
        assert_fresh(papers, tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("T2", "a & b", "pmid:2"),
        ("T2", "<i>open", "pmid:2"),
        ("T2", "\x01", "pmid:2"),
        ("Article>", "Artikel>", "pmid:2"),
        ("</PubmedArticle>", "", "pmid:2"),
        ("<PubmedArticle>", "", "pmid:2"),
        ('<PMID Version="1">2</PMID>', "", "a.xml"),
    ],
)
def test_a_broken_article_keeps_its_triples_and_spoils_no_other(papers, old, new, blamed):
    cites = "<CommentsCorrections><PMID>3</PMID></CommentsCorrections>"
    papers.write("in/a.xml", article_set(*map(article, range(1, 4))))
    papers.sync()
    broken = article(2, after=cites).replace(old, new)
    papers.write("in/a.xml", article_set(article(1, "new 1"), broken, article(3, "new 3")))
    assert papers.sync(code=1)["errors"] == 1
    [error] = papers.errors()
    assert (error["file"], "In a.xml: " in error["message"]) == (blamed, blamed != "a.xml")
    assert titles(papers) == ["T2", "new 1", "new 3"]


@pytest.mark.parametrize("kept", [0, 60, 200, -90, -20, "gzip", "html"])
def test_a_cut_off_file_neither_deletes_nor_lets_earlier_files_win(papers, kept):
    update = article_set(article(1, "new"), article(4), deletion(2)).encode()
    papers.write("in/1.xml", article_set(*map(article, range(1, 4))))
    papers.write("in/2.xml", update)
    papers.sync()
    damaged = {"gzip": gzip.compress(update)[:-9], "html": b"<html><p>Not found</html>"}
    papers.write("in/2.xml", damaged.get(kept) or update[:kept])
    assert papers.change(code=1) == ("failed", 0, 0)
    papers.edit("in/1.xml", "T3", "mended")
    papers.sync(code=1)
    assert ([each["file"] for each in papers.errors()], titles(papers)) == (["2.xml"], ["T4", "mended", "new"])
    papers.write("in/2.xml", update)
    assert papers.change() == ("unchanged", 0, 0)


def test_only_files_that_were_touched_are_split_again(papers, monkeypatch):
    cut, split = [], PubMed.split
    monkeypatch.setattr(PubMed, "split", lambda self, file, ctx: cut.append(file.key) or split(self, file, ctx))
    papers.write("in/1.xml", article_set(article(1), article(2), article(3, "a & b")))
    papers.write("in/2.xml", article_set(article(1, "new"), deletion(2)))
    papers.sync(code=1)
    cut.clear()
    assert papers.sync(code=1)["errors"] == 1
    assert (cut, titles(papers)) == ([], ["new"])
    before = (papers.folder / "in/1.xml").stat()
    papers.edit("in/1.xml", "a & b", "a + b")
    os.utime(papers.folder / "in/1.xml", ns=(before.st_atime_ns, before.st_mtime_ns))
    papers.sync()
    assert (cut, titles(papers)) == (["1.xml"], ["a + b", "new"])
    papers.sync("--force")
    assert cut == ["1.xml", "1.xml", "2.xml"]


def test_a_file_that_is_renamed_and_cut_off_does_not_let_earlier_files_win(papers):
    update = article_set(article(1, "new"), deletion(2))
    papers.write("in/1.xml", article_set(article(1), article(2))), papers.write("in/2.xml", update)
    papers.sync()
    papers.remove("in/2.xml"), papers.write("in/3.xml", update[:150])
    assert papers.change(code=1) == papers.change(code=1) == ("failed", 0, 0)
    papers.remove("in/3.xml")
    papers.sync()
    assert titles(papers) == ["T1", "T2"]


def test_a_new_baseline_transforms_only_the_changed_articles(papers, real_data, tmp_path, transformed):
    years = [real_data / f"harvest/pubmed/nlm-sample-{year}.xml.gz" for year in (2018, 2019)]
    old, new = ({a.key: a for a in article_sets.articles(Document("", y)) if isinstance(a, Document)} for y in years)
    for year in years:
        transformed.clear()
        papers.write("in/sample.xml.gz", year.read_bytes())
        papers.sync()
    assert sorted(transformed) == sorted(key for key in new if new[key] != old.get(key))
    assert (len(transformed), len(titles(papers))) == (69, 176)
    assert_fresh(papers, tmp_path)


def test_all_real_articles_are_read(papers, real_data):
    shutil.copytree(real_data / "harvest/pubmed", papers.folder / "in", ignore=shutil.ignore_patterns("eutils-*"))
    papers.sync()
    lines = papers.export()
    assert len(titles(papers)) == sum("/bibo/pmid> " in line for line in lines) > 450
    assert sum("#dateTime> " in line for line in lines) == len(titles(papers))
    assert not [line for line in lines if '> "" <' in line]


def test_the_benchmarks_stylesheet_gives_the_same_triples(tmp_path):
    (tmp_path / "stook.yaml").write_text(benchmark.SETTINGS)
    articles.write(tmp_path / "articles.xml", articles.Articles(60))
    assert benchmark.check_same_triples(tmp_path) > 6000


def test_the_examples_authors_are_matched_to_its_staff(university):
    shown = (ROOT / "docs/harvesting.md").read_text().partition("sources:\n")[2].partition("```")[0]
    university.write("stook.yaml", (university.folder / "stook.yaml").read_text() + shown)
    university.sync()
    query = "SELECT ?who { [] a vivo:Authorship ; vivo:relates ?who . ?who foaf:familyName [] }"
    assert [who[-3:] for [who] in university.select(query)] == ["101", "102", "102", "103", "104"]


def dc(**fields):
    listed = ((name, each) for name, value in fields.items() for each in (value if type(value) is list else [value]))
    return "".join(f"<dc:{name}>{value}</dc:{name}>" for name, value in listed)


def read_dc(**fields):
    return dublin_core.read(Document("k", oai(record("a", dc(**fields))).encode()))


def test_a_dublin_core_record_in_the_shapes_of_vivo(project):
    fields = dc(
        title=["Sheaves", "Schoven"],
        creator=["Lee, Bo", "", "Example University"],
        contributor="Ann van Dam",
        date=["2021-05-06T10:00:00Z", "March 2019", "info:eu-repo/date/embargoEnd/2001-01-01"],
        description="&amp;lt;p&amp;gt;A &amp;amp;amp; B&amp;lt;/p&amp;gt;",
        identifier=["https://doi.org/10.5555/a%3Cb", "http://e/a b", "-"],
        type=["Text", "info:eu-repo/semantics/doctoralThesis"],
        publisher="Ex Press",
        subject="grain",
    )
    project.configure(r={"from": "in/", "format": "oai_dc"})
    project.write("in/1.xml", oai(f"<ListRecords>{record('a', fields)}{record('b')}</ListRecords>"))
    project.write("in/2.xml", oai(f"<GetRecord>{record('b', False)}</GetRecord>"))
    project.sync()
    assert titles(project) == ["Sheaves"]
    assert project.select(
        """SELECT ?a ?b ?c ?d ?e ?f ?g { [] a bibo:Thesis ; bibo:abstract ?a ; bibo:doi ?b ; bibo:uri ?c ;
        vivo:dateTimeValue/vivo:dateTime ?d ; dcterms:contributor/rdfs:label ?e ; vivo:publisher/rdfs:label ?f ;
        vivo:freetextKeyword ?g ; dcterms:alternative "Schoven" ; dcterms:identifier "oai:e:a" }"""
    ) == [("A & B", "10.5555/a<b", "http://e/a b", "2019-03-01T00:00:00", "van Dam, Ann", "Ex Press", "grain")]
    query = "SELECT ?a ?b { [] vivo:rank ?a ; vivo:relates [ rdfs:label ?b ; a ?k ] FILTER (?k != bibo:Thesis) }"
    assert project.select(query) == [("1", "Lee, Bo"), ("2", "Example University")]


@pytest.mark.parametrize(
    ("written", "family", "given"),
    [
        ("Lee, B.J.", "Lee", "B.J."),
        ("Bo J. Lee", "Lee", "Bo J."),
        ("Lee B.J.", "Lee", "B.J."),
        ("Lee, B. (Bo)", "Lee", "B."),
        ("Lee, Bo, 1901-1980", "Lee", "Bo"),
        ("Lee", "Lee", ""),
        ("Institute of Grain, Example", "", ""),
    ],
)
def test_a_creator_is_cut_into_names(written, family, given):
    [agent] = read_dc(creator=written).agents
    assert (agent.family, agent.given) == (family, given)


def test_text_that_only_looks_like_html_stays():
    assert read_dc(description="if a &lt;b and c&gt; d").abstract == "if a <b and c> d"
    assert [date_in(each) for each in ("2001-02-03/2002-01-01", "2001-02/2002-01", "20010203", "c1999")] == [
        *("2001-02-03", "2001-02", "2001-02-03", "1999")
    ]


def test_real_replies_are_read_from_files(project, real_data):
    for name in ("eur-listrecords-with-deleted.xml", "zenodo/list_records-00.xml"):
        project.write(f"in/{name}", (real_data / "harvest/oai" / name).read_bytes())
    project.configure(WITHOUT_STORE, r={"from": "in/", "format": "oai_dc"}).sync()
    assert len(titles(project)) == 79 + 50
    assert not [line for line in project.export() if "&lt;p" in line or "<p>" in line]

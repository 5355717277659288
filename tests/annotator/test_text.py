"""What is found in a text. The expected mentions are model-labelled."""

import math
import random
import re

import pyarrow as pa
import pytest

import stook
from clinic import obo, term, with_ontology
from mentions import CORPORA, f1_scores, synced
from stook.annotation.finder import find_mentions
from stook.annotation.options import AnnotateOptions


def mentions(app, text, **options):
    return app.annotate([text], AnnotateOptions(**options))[0]


def marked(app, text, **options):
    return [f"{text[each['start'] : each['end']]}={each['concept']}" for each in mentions(app, text, **options)]


RULES = {
    "": [],
    "% ": [],
    "SEIZURES and convulsions": ["SEIZURES=S:1", "convulsions=S:1"],
    "preseizure": [],
    "a focal  motor\nseizure": ["focal  motor\nseizure=S:3"],
    "focal\n\nseizure": ["seizure=S:1"],
    "focal \n \t\nseizure": ["seizure=S:1"],
    "focal\r\n\u00a0\r\nseizure; focal\r\rseizure; focal\u2029seizure": ["seizure=S:1"] * 3,
    "focal\r\nseizure": ["focal\r\nseizure=S:2"],
    "focal\n \nseizure (FS). FS": ["seizure=S:1"],
    "focal | seizure; focal\u2502seizure": ["seizure=S:1"] * 2,
    "sei\u00adzures, \u00adata\u2060xia\u00ad": ["sei\u00adzures=S:1", "ata\u2060xia=S:13"],
    "sei\u00ad\nzure, A\u00adSD": ["sei\u00ad\nzure=S:1", "A\u00adSD=S:7"],
    "motor problem, motor change": [],
    "focal. Seizure": ["Seizure=S:1"],
    "focal, seizure": ["seizure=S:1"],
    "focal seizure cluster": ["focal seizure=S:2", "seizure cluster=S:23"],
    "kidney tumours; renal neoplasm": ["kidney tumours=S:5", "renal neoplasm=S:5"],
    "tumor of the renal artery": [],
    "anaemia, anemic": ["anaemia=S:6", "anemic=S:6"],
    "ataxic": ["ataxic=S:13"],
    "testes, testing": ["testes=S:24"],
    "feet pain": ["feet pain=S:9"],
    "pain in the left hand": [],
    "cell stem": [],
    "right to left shunt": [],
    "vitamin deficiency, vitamin a deficiency": ["vitamin a deficiency=S:11"],
    "Meniere's disease": ["Meniere's disease=S:12"],
    "ASD, ASDs, asd": ["ASD=S:7", "ASDs=S:7"],
    "a good fit on this side": [],
    "grand mal, a clinical sign": [],
    "thumb hypoplasia": ["thumb hypoplasia=S:15"],
    "pre-auricular pits": ["pre-auricular pits=S:16"],
    "non-ataxic": [],
    "E. coli infections": ["E. coli infections=S:21"],
    "Focal motor seizures (FMS) recur. FMS": ["Focal motor seizures=S:3", "FMS=S:3", "FMS=S:3"],
    "average sleep duration (ASD). ASD": [],
    "focal motor (FM) seizures; FM seizures; FM": ["focal motor (FM) seizures=S:3", "FM seizures=S:3"],
    "seizure cluster syndrome": ["seizure cluster syndrome=D:4"],
}


@pytest.mark.parametrize("text", RULES)
def test_the_default_rules(app, text):
    assert marked(app, text) == RULES[text]


LOOKALIKES = obo(
    *(
        term(f"T:{label.replace(' ', '_')}", label)
        for label in ("seizure", "absence seizure", "absent speech", "fluid", "free fluid", "articular", "alexia")
    ),
    *(term(f"T:{label}", label) for label in ("cilium", "ovary", "heart")),
    term("T:junction", "skeletal junction", 'synonym: "joint" RELATED []'),
    term("T:heart_wall", "heart ventricle wall", 'synonym: "ventricular wall" BROAD []'),
    term("T:brain_wall", "ventricle wall"),
    term("T:renal_tumor", "renal tumor"),
    term("T:A", "A stars"),
    term("T:B", "hepatitis B"),
    term("T:vitamin", "vitamin A deficiency"),
    term("T:nerve", "lateral line nerve"),
    term("T:ADLLN", "anterodorsal lateral line nerve (ADLLN)"),
    term("T:ES", "embryonic stem (ES) cell"),
    term("T:fish", "fin (FISH)"),
)
READINGS = {
    "an absence of seizures, lack of seizures, absent seizures": ["seizures=T:seizure"] * 3,
    "absence seizures": ["absence seizures=T:absence_seizure"],
    "lack of speech": ["lack of speech=T:absent_speech"],
    "free of fluid": ["fluid=T:fluid"],
    "joint, joints": [],
    "ventricular walls": [],
    "wall of the ventricle": ["wall of the ventricle=T:brain_wall"],
    "tumor of the renal artery": [],
    "ovarian, cardiac": ["ovarian=T:ovary", "cardiac=T:heart"],
    "Alexa, cilia": ["cilia=T:cilium"],
    "A star rose. We saw a star. A star set": [],
    "A stars, and an A star": ["A stars=T:A", "A star=T:A"],
    "hepatitis b, Hepatitis B": ["Hepatitis B=T:B"],
    "deficiency of a vitamin": [],
    "deficiency of vitamin A": ["deficiency of vitamin A=T:vitamin"],
    "anterodorsal lateral line nerve": ["anterodorsal lateral line nerve=T:ADLLN"],
    "anterodorsal lateral line nerve (ADLLN)": ["anterodorsal lateral line nerve=T:ADLLN", "ADLLN=T:ADLLN"],
    "embryonic stem cells": ["embryonic stem cells=T:ES"],
    "fin": [],
}


def test_words_are_not_taken_for_a_term_that_they_only_resemble(project):
    with_ontology(project, LOOKALIKES).sync()
    with stook.open(project.folder) as app:
        assert {text: marked(app, text) for text in READINGS} == READINGS
        assert [each["negated"] for each in mentions(app, "lack of seizures", negation=True)] == [True]


def test_texts_in_one_batch_do_not_touch_each_other(app):
    texts = [*RULES, "focal", "seizure", "FMS", "ASD"] * 150
    alone = {text: mentions(app, text) for text in set(texts)}
    assert app.annotate(texts) == [alone[text] for text in texts]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("focal seizure", {"nested": True}, ["focal seizure=S:2", "seizure=S:1"]),
        ("hand and foot pain", {"nested": True}, ["hand and foot pain=S:8", "foot pain=S:9"]),
        ("pain in hand or foot", {"nested": True}, ["pain in hand or foot=S:9", "pain in hand=S:8"]),
        ("hand, hip and knee pain", {"nested": True}, ["hand, hip and knee pain=S:8"]),
        ("pain in the left hand", {"nested": True}, ["pain in the left hand=S:8"]),
        ("hand. And knee pain", {"nested": True}, []),
        ("and", {"nested": True}, []),
        ("hand/foot pain", {"nested": True}, ["hand/foot pain=S:8", "foot pain=S:9"]),
        ("hand and/or knee pain", {"nested": True}, ["hand and/or knee pain=S:8"]),
        ("pain in knee/hand/", {"nested": True}, ["pain in knee/hand=S:8"]),
        ("and/", {"nested": True}, []),
        ("seizure cluster syndrome", {"ontologies": ["S"]}, ["seizure cluster=S:23"]),
        ("seizures, a fit, asd, side", {"exact": True}, ["fit=S:1", "asd=S:7"]),
        ("focal-seizure; focal\nseizure", {"exact": True}, ["seizure=S:1", "focal\nseizure=S:2"]),
        ("STRASSE SIGN", {"exact": True}, ["STRASSE SIGN=S:20"]),
        ("benefits", {"inside_words": True}, ["fit=S:1"]),
        ("convulsion seizure", {"labels_only": True}, ["seizure=S:1"]),
        ("100 ASD", {"exclude_numbers": True}, ["ASD=S:7"]),
        ("100 ataxia", {"min_length": 4}, ["ataxia=S:13"]),
        ("ataxia anemia", {"stop_words": ["ATAXIA"]}, ["anemia=S:6"]),
        ("focal seizure", {"semantic_types": ["T184"]}, ["seizure=S:1"]),
        ("focal seizure, ataxia", {"semantic_types": ["T047", "T191"]}, ["focal seizure=S:2"]),
        ("kidney tumor, ataxia", {"semantic_types": ["DISO"]}, ["kidney tumor=S:5"]),
        ("kidney tumor", {"semantic_types": ["CHEM"]}, []),
    ],
)
def test_options(app, text, options, expected):
    assert marked(app, text, **options) == expected


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"inside_words": True}, {"nested": True, "negation": True}])
@pytest.mark.parametrize("before", ["ß ", "İİ (AB) ", "👩‍🔬❤️", "e\u0301e\u0301 ", "ﬁ\r\n", "\0", "\ud800 ", "ǰ'ŉ "])
def test_offsets_index_the_original_text(app, before, options):
    assert marked(app, f"{before}Ataxia {before}Straße sign", **options) == ["Ataxia=S:13", "Straße sign=S:20"]


@pytest.mark.parametrize("exact", [False, True])
def test_a_long_text_loses_nothing_where_it_is_cut(app, exact):
    phrase = "no focal motor seizure, ß; "
    short, long, last = app.annotate(["ataxia", phrase * 80_000, "anemia"], AnnotateOptions(exact=exact))
    assert [each["concept"] for each in short + last] == ["S:13", "S:6"]
    starts = range(3, len(phrase) * 80_000, len(phrase))
    assert long == [{"start": start, "end": start + 19, "concept": "S:3"} for start in starts]


def test_combining_accents_stay_within_the_mention(app):
    assert marked(app, "Me\u0301nie\u0300re disease") == ["Me\u0301nie\u0300re disease=S:12"]


@pytest.mark.parametrize("inside_words", [False, True])
def test_exact_matching_finds_what_a_plain_search_does(project, inside_words):
    chance = random.Random(3)
    labels = sorted({"a" + "".join(chance.choices("ab -", k=chance.randint(1, 12))) + "b" for _ in range(300)})
    with_ontology(project, obo(*(term(f"T:{label.encode().hex()}", label) for label in labels))).sync()
    text = "".join(chance.choices([*labels, " ", "B", "-"] + [" "] * 200, k=600))
    pattern = "(?=({}))" if inside_words else r"(?<!\w)(?=({})(?!\w))"
    expected = {
        (*each.span(1), f"T:{label.encode().hex()}")
        for label in labels
        for each in re.finditer(pattern.format(re.escape(label)), text, re.IGNORECASE)
    }
    with stook.open(project.folder) as app:
        found = mentions(app, text, exact=True, nested=True, inside_words=inside_words)
    assert len(expected) > 100
    assert sorted(tuple(each.values()) for each in found) == sorted(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No seizures.", [True]),
        ("She denies seizures, ataxia or anemia.", [True, True, True]),
        ("No seizures but ataxia.", [True, False]),
        ("No seizures. Ataxia.", [True, False]),
        ("No seizures\n\nataxia", [True, False]),
        ("Ataxia without seizures", [False, True]),
        ("He doesn't have anemia", [True]),
        ("Seizures were ruled out.", [True]),
        ("Ataxia was not observed and anemia persisted.", [True, False]),
        ("Seizures cannot be ruled out.", [False]),
        ("Not only seizures", [False]),
        ("No change in ataxia", [False]),
        ("Ataxia with or without seizures", [False, False]),
        ("Absence of speech and ataxia", [False, False]),
        ("Absence of ataxia", [True]),
        ("A notable ataxia", [False]),
        ("Ataxia was present and seizures were absent", [False, True]),
        ("Ataxia was present and anemia and seizures were absent", [False, True, True]),
        ("Ataxia persisted and seizures were not seen", [False, True]),
        ("He had ataxia, seizures were absent", [False, True]),
        ("He had ataxia and anemia, and seizures were absent", [False, False, True]),
        ("He had ataxia, anemia, seizures were absent", [False, False, True]),
        ("Despite ataxia, seizures were absent", [False, True]),
        ("Ataxia, anemia and seizures were absent", [True, True, True]),
        ("Ataxia, anemia, seizures were absent", [True, True, True]),
        ("Tests showed that ataxia and anemia were absent", [True, True]),
        ("Ataxia and prolonged seizures were absent", [True, True]),
        ("No ataxia, seizures were present", [True, False]),
        ("No ataxia, anemia or seizures were seen", [True, True, True]),
        ("No ataxia, anemia, seizures were seen", [True, True, True]),
        ("Ataxia: no\nSeizures: yes", [True, False]),
        ("Ataxia: yes\r\nSeizures: no\r\nAnemia", [False, True, False]),
        ("Ataxia: no Seizures: yes", [True, False]),
        ("Ataxia: mild, seizures: not seen", [False, True]),
        ("Ataxia\nSeizures: none", [False, True]),
        ("No ataxia or\nseizures at 10:30", [True, True]),
        ("Seizures: none", [True]),
        ("Seizures? No.", [True]),
        ("Seizures - denied", [True]),
        ("Ataxia: no seizures", [False, True]),
        ("Ataxia: absent speech", [False, False]),
        ("Denies:\nataxia\nseizures", [True, True]),
        ("| Ataxia | no |\n| Seizures | yes |", [True, False]),
        ("Nitric oxide (NO) causes ataxia", [False]),
        ("NO causes ataxia", [False]),
        ("NO-induced ataxia", [False]),
        ("NO seizures", [True]),
        ("NO HISTORY OF SEIZURES", [True]),
    ],
)
def test_negation(app, text, expected):
    assert [each["negated"] for each in mentions(app, text, negation=True)] == expected


PARENT = 1 + 10 * math.exp(-0.2)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("seizure", {"score": "old"}, {"S:1": 10}),
        ("seizure, convulsion", {"score": "old"}, {"S:1": 18}),
        ("focal seizure; focal seizure", {"score": "old", "ancestors": 1}, {"S:2": 20, "S:1": 2 * PARENT}),
        ("anemia; anemia", {"score": "old", "mappings": True}, {"S:6": 20, "D:3": 7}),
        ("seizure", {"score": "cvalue"}, {"S:1": math.log2(10)}),
        (
            "hand pain; hand pain",
            {"score": "cvalue", "ancestors": 1},
            {"S:8": 2 * math.log2(20), "S:0": 2 * math.log2(2 * PARENT)},
        ),
        (
            "hand pain; hand pain",
            {"score": "cvalueh", "ancestors": 1},
            {"S:8": 2 * math.log2(20), "S:0": math.log2(2 * PARENT)},
        ),
        (
            "seizure cluster syndrome" + "; seizure cluster" * 2,
            {"score": "cvalue", "nested": True},
            {"D:4": math.log2(10) * math.log2(3), "S:23": math.log2(30) * (3 - 1), "S:1": math.log2(30)},
        ),
    ],
)
def test_scores(app, text, options, expected):
    found = mentions(app, text, **options)
    scored = [
        each for mention in found for each in (mention, *mention.get("ancestors", ()), *mention.get("mappings", ()))
    ]
    assert {each["concept"]: each["score"] for each in scored} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seizure", {("D:1", "broadMatch"), ("MESH:D012640", "exactMatch")}),
        ("epilepsy", {("S:1", "narrowMatch")}),
        ("anemia", {("D:3", "xref")}),
        ("blood poverty", {("S:6", "xref")}),
        ("focal seizure", {("UMLS:C01", "xref"), ("D:2", "cui")}),
        ("ataxia", set()),
    ],
)
def test_mappings(app, text, expected):
    [mention] = mentions(app, text, mappings=True)
    assert {(each["concept"], each["predicate"]) for each in mention["mappings"]} == expected


def test_capitals_mark_no_acronym_where_all_labels_have_them(project):
    with_ontology(project, obo(term("T:1", "FEVER"), term("T:2", "RASH"))).sync()
    with stook.open(project.folder) as app:
        assert marked(app, "a fever") == ["fever=T:1"]


def test_an_arrow_array_is_annotated_as_columns(app):
    indexes = app._site.shelf.library().choose(["D", "S"])
    found = find_mentions(pa.chunked_array([["none", None], ["ataxia, epilepsy"]]), indexes)
    assert [column.tolist() for column in found[:4]] == [[2, 2], [0, 8], [6, 16], [1, 0]]
    assert indexes[1].iris[found.concept[0]].as_py() == "http://purl.obolibrary.org/obo/S_13"


@pytest.mark.parametrize(("corpus", "rule", "least"), list(zip(CORPORA, [0, 1, 1], [0.75, 0.75, 0.74], strict=True)))
def test_quality_on_real_corpora(real_data, tmp_path, corpus, rule, least):
    with synced(tmp_path, real_data / "ontologies", corpus) as app:
        assert f1_scores(app, real_data / "ontologies", corpus)[rule] >= least

"""The functions that RMLMapper and Morph-KGC add to GREL's. To a comparison, an absent value is the empty text."""

from typing import ClassVar

from stook.plugin import Checked, Function, Test, Text, Texts
from stook_plugins.functions import IDLAB, MORPH, patterns
from stook_plugins.functions.grel import Grel


class Idlab(Function):
    """IDLab's functions, as RMLMapper has them: https://w3id.org/imec/idlab/function"""

    namespaces = IDLAB
    synonyms: ClassVar[dict[str, str]] = {
        "valueParam": "valueParameter",
        "valueParam2": "valueParameter2",
        "str": "text",
        "list": "texts",
    }

    def equal(self, valueParameter: Text, valueParameter2: Text) -> Test:
        return f"coalesce({valueParameter}, '') = coalesce({valueParameter2}, '')"

    def notEqual(self, valueParameter: Text, valueParameter2: Text) -> Test:
        return f"NOT ({self.equal(valueParameter, valueParameter2)})"

    def isNull(self, text: Text) -> Test:
        return f"{text} IS NULL"

    def decide(self, text: Text, expectedStr: Text, result: Text) -> Text:
        return f"CASE WHEN {self.equal(text, expectedStr)} THEN {result} END"

    def inRange(self, p_test: Text, p_from: Text = "'-inf'", p_to: Text = "'inf'") -> Test:
        number, least, bound = (f"try_cast({each} AS DOUBLE)" for each in (p_test, p_from, p_to))
        return f"coalesce({number} >= {least} AND {number} < {bound}, false)"

    def stringContainsOtherString(self, text: Text, otherStr: Text, delimiter: str) -> Test:
        return self.listContainsElement(patterns.split(text, delimiter), otherStr)

    def listContainsElement(self, texts: Texts, text: Text) -> Test:
        return f"coalesce(list_contains({texts}, {text}), false)"

    def concat(self, text: Text, otherStr: Text, delimiter: Text = "''") -> Text:
        return f"{text} || {delimiter} || {otherStr}"

    def slugify(self, text: Text) -> Checked:
        # In other scripts, a mark may be a vowel, or make another letter.
        latin = r"CASE WHEN regexp_matches(c, '\p{Latin}') THEN strip_accents(c) ELSE c END"
        mixed = rf"""array_to_string([{latin} FOR c IN regexp_extract_all(nfc_normalize(lower({text})),
            '\p{{Latin}}[\p{{Latin}}\pM]*|\P{{Latin}}+')], '')"""
        is_mixed = rf"regexp_matches({text}, '[^\p{{Latin}}\PL]')"
        plain = f"CASE WHEN {is_mixed} THEN {mixed} ELSE strip_accents(lower({text})) END"
        for letter, pair in {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"}.items():
            plain = f"replace({plain}, '{letter}', '{pair}')"
        words = rf"regexp_replace(translate({plain}, 'łøđðı', 'loddi'), '[^\pL\pM\p{{Nd}}_]+', '-', 'g')"
        return f"nullif(trim({words}, '-'), '')"

    def toUpperCaseURL(self, text: Text) -> Text:
        return f"'HTTP://' || regexp_replace(upper({text}), '^HTTP://', '')"

    def normalizeDate(self, strDate: Text, pattern: str) -> Checked:
        return patterns.parsed_date(strDate, pattern, with_time=False)

    def normalizeDateTime(self, strDate: Text, pattern: str) -> Checked:
        return patterns.parsed_date(strDate, pattern, with_time=True)


class Morph(Function):
    """Morph-KGC's own functions."""

    namespaces = MORPH

    def concat(self, valueParameter1: Text, valueParameter2: Text, p_string_sep: Text = "''") -> Text:
        return Idlab().concat(valueParameter1, valueParameter2, p_string_sep)

    def other_coalesce(self, p_any_rep_e: Texts) -> Text:
        return Grel().other_coalesce(p_any_rep_e)

    def hash(self, valueParameter: Text) -> Text:
        return f"sha256({valueParameter})"

    def string_split_explode(self, valueParameter: Text, p_string_sep: Text) -> Texts:
        return f"string_split({valueParameter}, {p_string_sep})"

"""Reads one record of unqualified Dublin Core, where the kind of a value shows only in how it is written."""

import hashlib
import html
import re
from collections import defaultdict
from urllib.parse import unquote

from stook import plugin
from stook.plugin import Document, InputError
from stook_plugins.formats.works.model import Agent, Work, date_in, lined_up, orcid_in, text_of, tidy

_DC = "{http://purl.org/dc/elements/1.1/}"
# The types of DCMI, DSpace and info:eu-repo/semantics, in lower case and without spaces.
_KINDS = {
    "bibo:AcademicArticle": "article journalarticle preprint",
    "bibo:Book": "book",
    "bibo:Chapter": "bookchapter bookpart chapter",
    "bibo:Thesis": "thesis dissertation doctoralthesis masterthesis bachelorthesis",
    "bibo:Report": "report technicalreport",
    "bibo:Proceedings": "conferenceproceedings",
    "bibo:Patent": "patent",
    "bibo:Image": "image stillimage",
    "bibo:Slideshow": "presentation lecture",
    "bibo:AudioDocument": "sound",
    "vivo:Video": "video movingimage",
    "vivo:WorkingPaper": "workingpaper",
    "vivo:ConferencePaper": "conferencepaper conferenceobject",
    "vivo:ConferencePoster": "poster conferenceposter",
    "vivo:Dataset": "dataset",
    "vivo:Review": "review",
    "vivo:Speech": "inauguraladdress",
    "obo:ERO_0000071": "software",
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_AS_THEY_ARE = ("language", "rights", "source", "relation", "coverage", "type")
_DOI = re.compile(r"(?i)(?:(https?://(?:dx\.)?doi\.org/)|(?:info:)?doi[:/] ?)?(10\.\d{4,9}/\S+)")
_GROUP = re.compile(
    r"(?i)\b(universi\w+|institut\w*|department|faculty|college|cent(er|re)|laborator\w+|consortium|collaboration|"
    r"group|team|project|committee|commission|council|society|association|foundation|ministry|agency|library|"
    r"organi[sz]ation|network|museum|contributors|developers|inc|ltd|gmbh)\b"
)
_PARTICLES = frozenset("van von de der den del della di da dos du la le ten ter bin al".split())  # noqa: SIM905
_BLOCKS, _INLINE = (
    "p|br|div|ul|ol|li|h[1-6]|table|tbody|thead|tr|td|th|pre|blockquote|hr",
    "a|b|i|u|em|strong|span|su[bp]|code|img",
)
_HTML = re.compile(rf"(?i)</(?:{_BLOCKS}|{_INLINE})>|<br ?/?>")
_TAG = re.compile(rf"(?i)</?(?:({_BLOCKS})|{_INLINE})(?:\s+[\w-]+=[^<>]*)?\s*/?>")


def read(document: Document) -> Work:
    root = plugin.xml.parse(document.read())
    values: dict[str, list[str]] = defaultdict(list)
    for element in root.iter(f"{_DC}*"):
        if text := text_of(element):
            values[element.tag.removeprefix(_DC)].append(text)
    if not values:
        raise InputError("The record holds no Dublin Core. Fetch it as oai_dc, or map it with the format xslt.")
    words = (re.sub(r"\W", "", each.rpartition("/")[2].lower()) for each in values["type"])
    kind = next(filter(None, map(_KIND_OF.get, words)), "bibo:Document")
    agents = lined_up([_agent(name, "author") for name in values["creator"]])
    agents += lined_up([_agent(name, "contributor") for name in values["contributor"] if name not in values["creator"]])
    slug = "oai" + hashlib.sha256(document.key.encode()).hexdigest()[:20]
    work = Work(document.key, slug, kind, agents, {}, list(dict.fromkeys(values["subject"])))
    work.title, *other_titles = [_plain(each) for each in values["title"]] or [""]
    work.abstract = "\n\n".join(dict.fromkeys(filter(None, map(_plain, values["description"]))))
    work.publisher = next(iter(values["publisher"]), "")
    work.date = _date(values["date"])
    more = [(f"dcterms:{name}", each) for name in _AS_THEY_ARE for each in values[name]]
    more += [("dcterms:alternative", each) for each in other_titles]
    for each in filter(re.compile(r"\w").search, [document.key, *values["identifier"]]):
        if not work.doi and (doi := _DOI.fullmatch(each)):
            work.doi = unquote(doi[2]) if doi[1] else doi[2]
        else:
            more.append(("bibo:uri" if re.match(r"https?://", each) else "dcterms:identifier", each))
    work.more = list(dict.fromkeys(more))
    return work


def _agent(written: str, role: str) -> Agent:
    orcid = orcid_in(written)
    # What follows a name is an ORCID, a spelled-out first name, or the years of a life.
    name = re.split(r" ?[(\[;]|,? (?:https?://|\d{4}-)", written)[0].strip() or written
    if _GROUP.search(name):
        return Agent(role=role, label=written, is_group=True)
    family, comma, rest = name.partition(",")
    given, _, suffix = rest.partition(",")
    if not comma:
        words = name.split()
        start = next((i for i, word in enumerate(words) if i and word in _PARTICLES), len(words) - 1)
        family, given = " ".join(words[start:]), " ".join(words[:start])
        if given and re.fullmatch(r"([A-Z]\.-?)+", family):
            family, given = given, family
    return Agent(role=role, family=family.strip(), given=given.strip(), suffix=suffix.strip(), orcid=orcid)


def _date(written: list[str]) -> str:
    """Repositories add the moments of deposit and of an embargo's end, so the earliest plain date is the work's."""
    dated = [each for each in written if not each.startswith("info:") and date_in(each)]
    plain = [each for each in dated if not re.search(r"T\d\d:", each)]
    return min(map(date_in, plain or dated), key=lambda date: (date[:4], -len(date), date), default="")


def _plain(text: str) -> str:
    """Without the HTML that some repositories send as text, escaped once or twice."""
    for candidate in (text, html.unescape(text)):
        if _HTML.search(candidate):
            return tidy(html.unescape(_TAG.sub(lambda tag: " " if tag[1] else "", candidate)))
    return text

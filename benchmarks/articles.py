"""Invented PubMed articles with the size and shape of real ones.

An article has about 10 kB: six authors, an abstract, ten MeSH headings, and in one of three a list of references.
"""

import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<PubmedArticleSet>\n'
TAIL = "</PubmedArticleSet>\n"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SECTIONS = ("BACKGROUND", "METHODS", "RESULTS", "CONCLUSIONS")
_SYLLABLES = [c + v + end for c in "bcdfghklmnprstvz" for v in "aeiou" for end in ("", "", "n", "r", "s")]
_MARKUP = ("<i>in vitro</i>", "Ca<sup>2+</sup>", "CO<sub>2</sub>", "p &lt; 0.05", "&#x3b2;-cell", "5 µm", '"so"')


def _element(name: str, content: object, attributes: str = "") -> str:
    return f"<{name}{attributes and ' ' + attributes}>{content}</{name}>"


def _elements(**contents: object) -> str:
    return "".join(_element(name, content) for name, content in contents.items())


class Articles:
    """The same number always gives the same article, until it is revised."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._revisions: dict[int, int] = {}
        self._random = rng = random.Random(0)
        words = ["".join(rng.choices(_SYLLABLES, k=rng.choice((1, 2, 2, 3, 4)))) for _ in range(20_000)]
        self._text = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=2_000_000)
        self._names = [word.title() + rng.choice(("",) * 19 + ("ü",)) for word in words]

    def revise(self, share: float) -> None:
        for number in self._random.sample(range(self.count), round(self.count * share)):
            self._revisions[number] = self._revisions.get(number, 0) + 1

    def __iter__(self) -> Iterator[str]:
        return map(self.article, range(self.count))

    def article(self, number: int) -> str:
        rng, pmid = random.Random(number), 20_000_000 + number
        journal, year, page = int(4000 * rng.random() ** 2), rng.randint(1990, 2025), rng.randint(100, 979)
        issn, doi = f"{1000 + journal}-{journal * 7 % 10000:04}", f"10.5555/{journal}.{pmid}"
        name = f"Journal of {self._names[journal]} {self._names[-journal]}"
        revised = f" Revision {self._revisions[number]}." if number in self._revisions else ""
        issue = _elements(Volume=rng.randint(1, 200), Issue=rng.randint(1, 12), PubDate=self._published(rng, year))
        venue = _element("ISSN", issn, 'IssnType="Print"') if journal % 30 else ""
        venue += _element("JournalIssue", issue, 'CitedMedium="Print"') + _elements(Title=name, ISOAbbreviation=name)
        kinds = _element("PublicationType", "Journal Article", 'UI="D016428"')
        article = _elements(
            Journal=venue,
            ArticleTitle=self._prose(rng, 13) + revised,
            Pagination=_elements(MedlinePgn=f"{page}-{(page + 9) % 100:02}" if page % 100 < 90 else page),
        )
        article += _element("ELocationID", doi, 'EIdType="doi" ValidYN="Y"') + self._abstract(rng)
        article += _element("AuthorList", self._authors(rng), 'CompleteYN="Y"')
        article += _elements(Language="eng", PublicationTypeList=kinds)
        citation = _element("PMID", pmid, 'Version="1"')
        citation += _elements(DateCompleted=self._day(rng, year), DateRevised=self._day(rng, year + 1))
        citation += _element("Article", article, 'PubModel="Print"')
        facts = _elements(Country="England", MedlineTA=name, NlmUniqueID=100_000_000 + journal)
        citation += _elements(MedlineJournalInfo=facts, CitationSubset="IM") + self._subjects(rng)
        history = "".join(
            _element("PubMedPubDate", self._day(rng, year), f'PubStatus="{status}"')
            for status in ("received", "accepted", "entrez", "pubmed", "medline")
        )
        ids = _element("ArticleId", pmid, 'IdType="pubmed"') + _element("ArticleId", doi, 'IdType="doi"')
        data = _elements(History=history, PublicationStatus="ppublish", ArticleIdList=ids) + self._references(rng)
        citation = _element("MedlineCitation", citation, 'Status="MEDLINE" Owner="NLM"')
        return _element("PubmedArticle", citation + _element("PubmedData", data))

    def _words(self, rng: random.Random, count: int) -> str:
        start = rng.randrange(len(self._text) - count)
        return " ".join(self._text[start : start + count])

    def _prose(self, rng: random.Random, count: int) -> str:
        markup = f" {rng.choice(_MARKUP)}" if rng.random() < count / 150 else ""
        return f"{self._words(rng, count // 2).capitalize()}{markup} {self._words(rng, count // 2)}."

    def _day(self, rng: random.Random, year: int) -> str:
        return _elements(Year=year, Month=f"{rng.randint(1, 12):02}", Day=f"{rng.randint(1, 28):02}")

    def _published(self, rng: random.Random, year: int) -> str:
        month = rng.randrange(11)
        parts = [_element("Year", year), _element("Month", _MONTHS[month]), _element("Day", rng.randint(1, 28))]
        if rng.random() < 0.08:
            return _element("MedlineDate", f"{year} {_MONTHS[month]}-{_MONTHS[month + 1]}")
        return "".join(parts[: rng.choice((1, 2, 2, 3))])

    def _abstract(self, rng: random.Random) -> str:
        kind = rng.random()
        if kind < 0.1:
            return ""
        if kind < 0.65:
            return _element("Abstract", _element("AbstractText", self._prose(rng, rng.randint(120, 260))))
        parts = (_element("AbstractText", self._prose(rng, 56), f'Label="{each}"') for each in _SECTIONS)
        return _element("Abstract", "".join(parts))

    def _authors(self, rng: random.Random) -> str:
        places = [f"Department of {self._words(rng, 3)}, University of {self._words(rng, 8)}." for _ in range(3)]
        authors, all_have_places = [], rng.random() < 0.6
        for rank in range(1 + min(int(rng.lognormvariate(1.5, 0.7)), 200)):
            family, given = rng.choice(self._names), rng.choice(self._names[:2000])
            author = _elements(LastName=family, ForeName=given if rng.random() < 0.6 else given[0], Initials=given[0])
            if rng.random() < 0.1:
                orcid = f"0000-0002-{rng.randrange(10000):04}-{rng.randrange(10000):04}"
                author += _element("Identifier", orcid, 'Source="ORCID"')
            if all_have_places or not rank:
                email = f" {given.lower()}@example.org." if given.isascii() and rng.random() < 0.1 else ""
                author += _element("AffiliationInfo", _element("Affiliation", rng.choice(places) + email))
            authors.append(author)
        if rng.random() < 0.03:
            authors.append(_element("CollectiveName", f"{rng.choice(self._names)} Study Group"))
        return "".join(_element("Author", author, 'ValidYN="Y"') for author in authors)

    def _subjects(self, rng: random.Random) -> str:
        headings = ""
        for number in sorted({int(len(self._names) * rng.random() ** 4) for _ in range(rng.randint(4, 17))}):
            heading = _element("DescriptorName", self._names[number], f'UI="D{number:06}" MajorTopicYN="N"')
            if rng.random() < 0.5:
                heading += _element("QualifierName", self._words(rng, 1), 'UI="Q000378" MajorTopicYN="N"')
            headings += _element("MeshHeading", heading)
        keywords = "".join(_element("Keyword", self._words(rng, 2), 'MajorTopicYN="N"') for _ in range(5))
        return _element("MeshHeadingList", headings) + _element("KeywordList", keywords) * (rng.random() < 0.35)

    def _references(self, rng: random.Random) -> str:
        if rng.random() > 1 / 3:
            return ""
        references = (
            _elements(
                Citation=f"{self._words(rng, 16)}. {rng.randint(1970, 2020)};{rng.randint(1, 99)}:1-9.",
                ArticleIdList=_element("ArticleId", rng.randrange(10**7), 'IdType="pubmed"'),
            )
            for _ in range(rng.randint(15, 65))
        )
        return _element("ReferenceList", "".join(_element("Reference", each) for each in references))


def write(path: Path, articles: Iterable[str]) -> None:
    """One article to a line."""
    with path.open("w", encoding="utf-8") as file:
        file.write(HEAD)
        file.writelines(f"{article}\n" for article in articles)
        file.write(TAIL)


if __name__ == "__main__":
    write(Path(sys.argv[1]), Articles(int(sys.argv[2])))

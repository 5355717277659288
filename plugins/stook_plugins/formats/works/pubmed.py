"""Reads one article or book. https://dtd.nlm.nih.gov/ncbi/pubmed/doc/out/250101/"""

import re

from stook import plugin
from stook.plugin import Document, InputError
from stook_plugins.formats.works.model import Agent, Work, date_in, date_of, lined_up, orcid_in, slug_of, text_of

Children = dict[str, plugin.xml.Element]

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_PAGES = re.compile(r"([^\s,;:\[-]+)(?: ?- ?([^\s,;-]+))?(?=$|[,;.]| passim)")
_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")
_NO_TITLES = ("", "[Not Available].")


def read(document: Document) -> Work:
    record = _children(plugin.xml.parse(document.read())[0])
    body = record.get("MedlineCitation", record.get("BookDocument"))
    if body is None:
        raise InputError("The article has no <MedlineCitation>. Mend the file, or get it again.")
    citation = article = _children(body)
    if not (pmid := text_of(citation.get("PMID"))):
        raise InputError("The article has no PMID. Mend the file, or get it again.")
    work = Work(document.key, f"pmid{pmid}", "bibo:AcademicArticle", [], {}, [], pmid=pmid)
    if body.tag == "BookDocument":
        _read_book(work, body, article)
    else:
        if "Article" not in citation:
            raise InputError("The article has no <Article>. Mend the file, or get it again.")
        article = _children(citation["Article"])
        _read_journal(work, _children(article.get("Journal")), _children(citation.get("MedlineJournalInfo")))
        work.agents = _agents(article.get("AuthorList"))
        for place in citation["Article"].iterchildren("ELocationID"):
            if place.get("EIdType") == "doi" and place.get("ValidYN") != "N":
                work.doi = work.doi or text_of(place)
    title = text_of(article.get("ArticleTitle"))
    work.title = (text_of(article.get("VernacularTitle")) if title in _NO_TITLES else "") or title or work.title
    work.abstract = _abstract(article.get("Abstract"))
    work.first_page, work.last_page = _pages(_children(article.get("Pagination")))
    data = _children(record.get("PubmedData", record.get("PubmedBookData")))
    ids = {each.get("IdType"): each for each in reversed(data.get("ArticleIdList", ()))}
    work.doi, work.pmcid = text_of(ids.get("doi")) or work.doi, text_of(ids.get("pmc"))
    keywords = [text_of(each) for listed in body.iterchildren("KeywordList") for each in listed]
    for heading in citation["MeshHeadingList"].iter("DescriptorName") if "MeshHeadingList" in citation else ():
        if code := heading.get("UI"):
            work.concepts[code] = text_of(heading)
        else:
            keywords.append(text_of(heading))
    work.keywords = list(dict.fromkeys(keywords))
    return work


def _children(element: plugin.xml.Element | None) -> Children:
    """By name. One pass costs less than a single ``find``."""
    return {} if element is None else {child.tag: child for child in element}


def _read_journal(work: Work, journal: Children, facts: Children) -> None:
    issue = _children(journal.get("JournalIssue"))
    work.volume, work.issue = text_of(issue.get("Volume")), text_of(issue.get("Issue"))
    work.date = _date(issue.get("PubDate"))
    work.issn = text_of(journal.get("ISSN"))
    work.venue_title = (
        text_of(journal.get("Title")) or text_of(journal.get("ISOAbbreviation")) or text_of(facts.get("MedlineTA"))
    )
    # NLM's number is the same for print and online, and a journal without an ISSN has one too.
    if number := text_of(facts.get("NlmUniqueID")):
        work.venue = slug_of(f"journal nlm {number}")
    elif name := text_of(facts.get("ISSNLinking")) or work.issn or work.venue_title:
        work.venue = slug_of(f"journal {name}")


def _read_book(work: Work, body: plugin.xml.Element, parts: Children) -> None:
    book = _children(parts.get("Book"))
    title, isbn = text_of(book.get("BookTitle")), text_of(book.get("Isbn"))
    work.date = _date(parts.get("ContributionDate")) or _date(book.get("PubDate"))
    work.publisher = text_of(_children(book.get("Publisher")).get("PublisherName"))
    work.doi = text_of(body.find("ArticleIdList/ArticleId[@IdType='doi']"))
    lists, of_book = body.findall("AuthorList"), body.findall("Book/AuthorList")
    if text_of(parts.get("ArticleTitle")):
        work.kind = "bibo:Chapter"
        name = (book["BookTitle"].get("book") if "BookTitle" in book else "") or isbn or title
        work.venue, work.venue_kind, work.venue_title = name and slug_of(f"book {name}"), "bibo:Book", title
        of_book = [each for each in of_book if each.get("Type") != "editors"]
    else:
        work.kind, work.title = "bibo:Book", title
    by_role = {each.get("Type") == "editors": each for each in (*of_book, *lists)}
    work.agents = _agents(by_role.get(False)) + _agents(by_role.get(True), "editor")


def _agents(listed: plugin.xml.Element | None, role: str = "author") -> list[Agent]:
    agents = []
    has_email = False
    for author in () if listed is None else listed:
        agent = Agent(role=role)
        for part in author:
            tag = part.tag
            if tag == "LastName":
                agent.family = text_of(part)
            elif tag == "ForeName":
                agent.given = text_of(part) or agent.given
            elif tag == "Initials":
                agent.given = agent.given or text_of(part)
            elif tag == "AffiliationInfo" or tag == "Affiliation":
                place = text_of(part[0] if tag == "AffiliationInfo" and len(part) else part)
                if place and place not in agent.affiliations:
                    agent.affiliations.append(place)
                    has_email = has_email or "@" in place
            elif tag == "Identifier" and part.get("Source", "").upper() == "ORCID":
                agent.orcid = orcid_in(text_of(part))
            elif tag == "CollectiveName":
                agent.label, agent.is_group = text_of(part), True
            elif tag == "Suffix":
                agent.suffix = text_of(part)
        if agent.is_group or not (agent.family or agent.given):
            agent = Agent(role=role, label=agent.label, is_group=agent.is_group)
        agents.append(agent)
    if has_email:
        _share_out_emails(agents)
    return lined_up(agents)


def _share_out_emails(agents: list[Agent]) -> None:
    """The corresponding author's address often stands with everyone, or with the first, who alone has an affiliation.

    Then only a name in the address shows whose it is.
    """
    holders: dict[str, dict[int, Agent]] = {}
    for agent in agents:
        for place in agent.affiliations:
            for email in _EMAIL.findall(place) if "@" in place else ():
                holders.setdefault(email, {})[id(agent)] = agent
    is_itemised = len(agents) == 1 or sum(bool(agent.affiliations) for agent in agents) > 1
    for email, found in holders.items():
        owners = list(found.values())
        if len(owners) > 1 or not is_itemised:
            mailbox = email.partition("@")[0].lower()
            owners = [agent for agent in owners if agent.family and agent.family.lower() in mailbox]
        if len(owners) == 1:
            owners[0].emails.append(email)


def _abstract(abstract: plugin.xml.Element | None) -> str:
    parts = []
    for section in () if abstract is None else abstract.iterchildren("AbstractText"):
        if text := text_of(section):
            label = section.get("Label", "").strip()
            parts.append(f"{label}: {text}" if label and label != "UNLABELLED" else text)
    return " ".join(parts)


def _date(element: plugin.xml.Element | None) -> str:
    parts = _children(element)
    if "Year" in parts:
        return date_of(text_of(parts["Year"]), text_of(parts.get("Month")), text_of(parts.get("Day")))
    return date_in(text_of(parts.get("MedlineDate")).replace("-", " - "))  # 2010-11 is two years


def _pages(pagination: Children) -> tuple[str, str]:
    """MEDLINE writes 217-64 for 217 to 264."""
    first, last = text_of(pagination.get("StartPage")), text_of(pagination.get("EndPage"))
    if not first and (found := _PAGES.match(text_of(pagination.get("MedlinePgn")).removeprefix("SUPPL:"))):
        first, last = found[1], found[2] or ""
    if (start := _NUMBERED.fullmatch(first)) and (end := _NUMBERED.fullmatch(last)):
        last = (end[1] or start[1]) + start[2][: -len(end[2])] + end[2] + end[3]
    return first, last

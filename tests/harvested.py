"""Invented records, and loopback stand-ins for the services that they are harvested from."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

INDIVIDUAL = "http://e/individual/"


def author(family, given="Ann", more=""):
    return f"<Author><LastName>{family}</LastName><ForeName>{given}</ForeName>{more}</Author>"


def article(pmid, title=None, *, authors="", date="<Year>2020</Year>", journal="<Title>J</Title>", more="", after=""):
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article>
        <Journal>{journal}<JournalIssue><PubDate>{date}</PubDate></JournalIssue></Journal>
        <ArticleTitle>{f"T{pmid}" if title is None else title}</ArticleTitle>{more}<AuthorList>{authors}</AuthorList>
        </Article>{after}</MedlineCitation></PubmedArticle>"""


def deletion(*pmids):
    return f"<DeleteCitation>{''.join(f'<PMID>{pmid}</PMID>' for pmid in pmids)}</DeleteCitation>"


def article_set(*records):
    doctype = '<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "missing.dtd">'
    return "\n".join(['<?xml version="1.0" ?>', doctype, "<PubmedArticleSet>", *records, "</PubmedArticleSet>\n"])


def record(name, fields=None, day="2020-01-01"):
    """With ``fields`` False, it is deleted."""
    header = f"<identifier>oai:e:{name}</identifier><datestamp>{day}</datestamp>"
    if fields is False:
        return f'<record><header status="deleted">{header}</header></record>'
    fields = f"<dc:title>{name}</dc:title><dc:date>2020</dc:date>" if fields is None else fields
    return f"""<record><header>{header}</header><metadata>
        <o:dc xmlns:o="http://www.openarchives.org/OAI/2.0/oai_dc/">{fields}</o:dc></metadata></record>"""


def oai(body, day="2020-06-10"):
    namespaces = 'xmlns="http://www.openarchives.org/OAI/2.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"'
    return f"<OAI-PMH {namespaces}><responseDate>{day}T12:00:00Z</responseDate>{body}</OAI-PMH>"


def titles(project):
    found = (re.match(r'<\S+/(?:pmid\d+|oai[0-9a-f]+)> <\S+#label> "(.*)"', line) for line in project.export())
    return sorted(each[1] for each in found if each)


class Service(ThreadingHTTPServer):
    """``fault(query)`` may answer in place of ``answer``, with a body or with a status, headers and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.fault = [], lambda query: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, query):
        return 404, {}, ""

    def fail(self, reply, when, times=10**9):
        left = iter(range(times))
        self.fault = lambda query: reply if when(query) and next(left, None) is not None else None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, form = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        query = {**dict(parse_qsl(url.query or form)), "path": url.path, "headers": self.headers}
        self.server.requests.append(query)
        reply = self.server.fault(query) or self.server.answer(query)
        status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
        body = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Eutils(Service):
    def __init__(self):
        super().__init__()
        self.articles, self.cap = {}, 9999

    def put(self, pmid, title=None, **dates):
        dates = {"edat": f"{2000 + pmid % 20}/01/01", "mdat": "2020/01/01", "dp": f"{1800 + pmid % 200}/01/01"} | dates
        self.articles[str(pmid)] = {"xml": article(pmid, title), **dates}

    @property
    def fetched(self):
        return [int(pmid) for query in self.requests if "id" in query for pmid in query["id"].split(",")]

    def answer(self, query):
        if query["path"] == "/efetch.fcgi":
            return article_set(*(self.articles[each]["xml"] for each in query["id"].split(",")))
        spans = [("dp", *span) for span in re.findall(r"([\d/]+):([\d/]+)\[dp\]", query["term"])]
        spans += [(query["datetype"], query["mindate"], query["maxdate"])] if "datetype" in query else []
        ids = [pmid for pmid, each in self.articles.items() if all(a <= each[kind] <= z for kind, a, z in spans)]
        start = int(query["retstart"])
        listed = "".join(f"<Id>{each}</Id>" for each in ids[: self.cap][start : start + int(query["retmax"])])
        return f"<eSearchResult><Count>{len(ids)}</Count><IdList>{listed}</IdList></eSearchResult>"


class Repository(Service):
    """Two records to a page. Its errors come with 422, as Zenodo's do."""

    def __init__(self):
        super().__init__()
        self.records, self.deleted_record, self.day, self.surplus = {}, "persistent", "2020-06-10", 0

    def put(self, name, fields=None, day="2020-01-01"):
        self.records[f"oai:e:{name}"] = day, record(name, fields, day)

    def error(self, code):
        return 422, {}, oai(f'<error code="{code}">No.</error>', self.day)

    def answer(self, query):
        verb = query["verb"]
        if verb == "Identify":
            return oai(f"<Identify><deletedRecord>{self.deleted_record}</deletedRecord></Identify>", self.day)
        if verb == "GetRecord":
            found = self.records.get(query["identifier"])
            return oai(f"<GetRecord>{found[1]}</GetRecord>", self.day) if found else self.error("idDoesNotExist")
        if "resumptionToken" in query and query.keys() - {"verb", "resumptionToken", "path", "headers"}:
            return self.error("badArgument")
        since, _, start = query.get("resumptionToken", f"{query.get('from', '')}+/=0").partition("+/=")
        listed, end = [text for day, text in self.records.values() if day >= since], int(start) + 2
        if not listed:
            return self.error("noRecordsMatch")
        page = "".join(listed[end - 2 : end])
        page = "".join(re.findall("<header.*?</header>", page)) if verb == "ListIdentifiers" else page
        token = f"{since}+/={end}" if end < len(listed) else ""
        token = f'<resumptionToken completeListSize="{len(listed) + self.surplus}">{token}</resumptionToken>'
        return oai(f"<{verb}>{page}{token}</{verb}>", self.day)

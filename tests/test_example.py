"""The whole example, out to a real SPARQL server."""

import httpx

from endpoints import Oxigraph
from stook.plugin import PREFIXES


def test_pubmed_authors_are_matched_to_the_staff_and_published(whole_university):
    project = whole_university
    with Oxigraph() as server:
        project.edit("stook.yaml", "http://127.0.0.1:7878", server.update_url.removesuffix("/update"))
        project.sync()
        project("publish", "portal")
        prefixes = "".join(f"PREFIX {name}: <{PREFIXES[name]}> " for name in ("bibo", "foaf", "rdfs", "vivo"))
        query = prefixes + (project.folder / "authors.rq").read_text()
        answer = httpx.post(server.query_url, data={"query": query}, headers={"Accept": "text/csv"}, trust_env=False)
        project("verify")
    assert [line.split(",")[0].split()[0] for line in answer.text.splitlines()[1:]] == [
        "Ana",
        "Bo",
        "Bo",
        "Chidi",
        "Dána",
    ]

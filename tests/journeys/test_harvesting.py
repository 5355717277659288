"""Following PubMed, in any way of running Stook."""

from harvested import Eutils, titles


def test_a_search_is_followed(university):
    with Eutils() as server:
        for pmid in range(1, 5):
            server.put(pmid)
        fetcher = {"use": "pubmed", "term": "x", "url": server.url, "batch_size": 2, "rate": 1000}
        university.configure(papers={"from": fetcher}).sync()
        server.put(1, "revised", mdat="2199/01/01"), server.articles.pop("2"), server.requests.clear()
        university.sync()
        assert (titles(university), server.fetched) == (["T3", "T4", "revised"], [1])

"""PubMed, an OAI-PMH repository and a REST API into one graph, in any way of running Stook."""

from harvested import Eutils, Repository, Service, titles
from support import mapped, yarrrml


class Grants(Service):
    """One to a page."""

    def __init__(self, **grants):
        super().__init__()
        self.grants = grants

    def answer(self, query):
        listed = [{"id": name, "title": title} for name, title in self.grants.items()]
        return listed[int(query.get("offset", 0)) :][:1]


def test_three_harvests_follow_their_services_and_outlast_an_outage(university):
    project = university

    def sync(code=0):
        return {each["name"]: each["status"] for each in project("sync", "--json", code=code).json["sources"]}

    def harvest():
        return titles(project), [title for [title] in project.select("SELECT ?title { ?grant e:title ?title }")]

    with Eutils() as pubmed, Repository() as repository, Grants(g1="Bees", g2="Moss") as api:
        pubmed.put(1), pubmed.put(2)
        repository.put("a"), repository.put("b"), repository.put("c")
        project.write("m.yml", yarrrml(["e:title", "$(title)"], source=["api~jsonpath", "$[*]"]))
        project.configure(
            articles={"from": {"use": "pubmed", "url": pubmed.url, "term": "x"}, "guard": False},
            theses={"from": {"use": "oai", "url": repository.url}, "guard": False},
            grants=mapped({"use": "rest", "url": api.url, "paging": "offset"}, guard=False),
        )
        assert sync() == {"articles": "changed", "theses": "changed", "grants": "changed"}
        assert harvest() == (["T1", "T2", "a", "b", "c"], ["Bees", "Moss"])

        pubmed.articles.pop("1"), pubmed.put(2, "revised")
        repository.put("b", False, day="2020-06-10"), repository.put("d", day="2020-06-10")
        api.grants = {"g2": "Ferns", "g3": "Kelp"}
        api.fail((404, {}, ""), lambda _: True)
        assert sync(code=1) == {"articles": "changed", "theses": "changed", "grants": "failed"}
        assert harvest() == (["a", "c", "d", "revised"], ["Bees", "Moss"])

        api.fail(None, lambda _: False)
        assert sync() == {"articles": "unchanged", "theses": "unchanged", "grants": "changed"}
        assert harvest() == (["a", "c", "d", "revised"], ["Ferns", "Kelp"])
        assert not project.errors()
        project.assert_store_agrees()

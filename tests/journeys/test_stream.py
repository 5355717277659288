"""A stream behind its base documents, in any way of running Stook."""

from brokers import ROOT, NatsStream, curation, said
from suites import eventually


def test_a_stream(university, nats, tmp_path):
    project, stream = university, NatsStream(nats)
    stream.send(("a", curation("a", 1)), ("b", curation("b", 1)))
    project.configure(base="structure.ttl", c={"from": stream.source, "after": ["base"], **ROOT})
    is_served = "STOOK_URL" in project.environment  # services sync both unasked
    if not is_served:
        project.sync()
    eventually(lambda: said(project) == {"a": "1", "b": "1"})

    stream.send(("a", curation("a", 2)), ("b", None), curation("c", 1).replace("Curation", "Draft"))
    if not is_served:
        project.sync(code=1)
    eventually(lambda: said(project) == {"a": "2"} and project.errors())
    assert "offset 5" in project.errors()[0]["file"]

    project("stream", "dump", "c", tmp_path / "dump.jsonl")
    mended = (tmp_path / "dump.jsonl").read_text().replace("Draft", "Curation")
    project("stream", "replay", "c", project.write("mended.jsonl", mended))
    assert project.errors() == []
    project("stream", "seek", "c", "latest")
    assert said(project) == {"a": "2", "c": "1"}

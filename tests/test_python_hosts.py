"""Stook is a guest in a notebook, a script or a scheduler."""

import asyncio
import doctest
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx

import stook
from brokers import ROOT as NAMED_BY_ROOT
from brokers import NatsStream, curation
from harvested import article, article_set
from support import ROOT, Project

SCRIPT = """
import logging, os, signal, subprocess, sys
import stook
from stook_services.fetcher import evening

def state():
    loggers = [logging.getLogger(name) for name in ("", "stook", "httpx", "rdflib.term")]
    logs = [(each.level, each.propagate, list(each.handlers), list(each.filters)) for each in loggers]
    return logs, list(map(signal.getsignal, signal.valid_signals())), os.getcwd(), sys.stdout, sys.stderr

os.environ["STOOK_THREADS"], evening._DOCUMENT_BYTES = "2", 48 << 20
started, before = [], state()
sys.addaudithook(lambda event, about: event == "subprocess.Popen" and started.append(about[1]))
project = stook.open(sys.argv[1])
assert [each.status for each in project.sync().sources] == ["changed", "changed", "failed"]
assert project.query("ASK { ?s ?p ?o }") and len(project.graph("odd")) == 2
assert sum("stook_services.app.workers" in command for command in started) == 2
assert state() == before
"""


def test_the_manuals_examples(whole_university, monkeypatch):
    monkeypatch.chdir(whole_university.folder)
    page = str(ROOT / "docs/python.md")
    failed, tried = doctest.testfile(page, module_relative=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert (failed, tried > 20) == (0, True)


def test_an_unguarded_script_that_never_closes_runs_once_and_silently(project, tmp_path):
    project.write("a.xml", article_set(*map(article, range(1, 6))))
    project.turtle("odd.ttl", ':s :p "x"^^xsd:integer, "yes"^^xsd:boolean .')
    project.configure(s={"from": "a.xml", "format": "pubmed"}, odd="odd.ttl", gone="gone.ttl")
    script = project.write("job.py", SCRIPT)
    done = subprocess.run([sys.executable, script, project.folder], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert list((project.folder / ".stook/artifacts/scratch").iterdir()) == []


def test_a_stream_is_synced_inside_a_running_loop(project, nats):
    async def cell():
        with stook.open(project.folder) as opened:
            return opened.sync().raise_for_status().sources[0].status

    stream = NatsStream(nats)
    stream.send(("a", curation("a", 1)))
    project.configure({"store": False}, c={"from": stream.source, **NAMED_BY_ROOT})
    assert asyncio.run(cell()) == "changed"


def test_threads_share_new_projects(tmp_path):
    def job(opened):
        status = opened.sync().raise_for_status().sources[0].status
        return status, opened.query("SELECT ?o { ?s ?p ?o }")["o"]

    projects = [Project(tmp_path / name).configure(s="s.ttl") for name in "abc"]
    for number, project in enumerate(projects):
        project.turtle("s.ttl", f":s :p {number} .")
    with ThreadPoolExecutor(6) as pool:
        outcomes = sorted(pool.map(job, [stook.open(project.folder) for project in projects] * 2))
    assert outcomes == [(status, [number]) for status in ("changed", "unchanged") for number in range(3)]


def test_the_programs_log_gets_no_secret_and_keeps_its_own_requests(project, listener, caplog, monkeypatch):
    monkeypatch.setenv("KEY", "hush-hush")
    source = {"use": "http", "url": f"{listener.url}/a.ttl?key=${{KEY}}", "retries": 0}
    project.configure({"notify": f"{listener.url}/${{KEY}}"}, s={"from": source})
    with caplog.at_level(logging.DEBUG):
        assert stook.open(project.folder).sync().exit_code == 1
        httpx.post(f"{listener.url}/mine", json={})
    assert [post.path for post in listener.posts] == ["/hush-hush", "/mine"]
    assert ("hush-hush" in caplog.text, "/mine" in caplog.text) == (False, True)

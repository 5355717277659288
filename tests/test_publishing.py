"""Targets follow the versions, and lose or strand nothing whatever happens to them or to their settings."""

import json
import os
import subprocess
import sys
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

import stook
from brokers import ROOT, NatsStream, curation
from endpoints import KB2, PASSWORD, Vivo
from stook.plugin import http
from stook.runs import records
from stook_plugins.endpoints.connections import Connection
from suites import eventually

LOGIN_PAGE = "<html><form><input type=password></form> 200 ok</html>"
on_real_servers = pytest.mark.parametrize("endpoint", ["oxigraph", "virtuoso"], indirect=True)


def numbered(numbers, value="v"):
    return " ".join(f':s{i} :p "{value}" .' for i in numbers)


def expected(numbers, value="v"):
    return sorted(f"s{i} p {value}" for i in numbers)


def aim(project, server, sources=("a",), name="t", **settings):
    listed = {each: {"from": f"{each}.ttl", "guard": False} for each in sources}
    target = {**server.target, "retries": 0, **settings}
    return project.configure({"store": False, "targets": {name: target}}, **listed)


def sent(project, *arguments, code=0):
    [target] = project("sync", "--json", *arguments, code=code).json["targets"]
    return target["added"], target["removed"]


def standing(project):
    return project("status", "--json").json["targets"][-1]


@on_real_servers
def test_a_server_follows_its_sources_and_keeps_what_others_entered(project, endpoint):
    graph = endpoint.new_graph()
    aim(project, endpoint, "ab", graph=graph, batch_size=40)
    endpoint.insert(graph, ':s1 :p "by hand"')
    project.turtle("a.ttl", numbered(range(100)) + ":n :p 01, 1 . :n :q [ :p :o ] .")
    project.turtle("b.ttl", numbered([0, 1]))
    assert sent(project) == (104, 0)
    assert sent(project) == (0, 0)
    assert sum(each.startswith(".well-known/genid/") for each in endpoint.triples(graph)) == 1

    project.turtle("a.ttl", numbered(range(1, 99)) + ":n :p 1 .")
    assert sent(project) == (1, 4)
    assert endpoint.triples(graph) == sorted([*expected(range(99)), "n p 1", "s1 p by hand"])
    project("rollback", "a", "1")
    assert "s99 p v" in endpoint.triples(graph)
    project("verify")

    aim(project, endpoint, "b", graph=graph)
    assert sent(project) == (0, 0)
    project("sync", "--prune")
    assert endpoint.triples(graph) == sorted([*expected([0, 1]), "s1 p by hand"])
    project("verify")


def test_text_stays_text(project, endpoint):
    texts = [
        '" . } } ; DROP ALL ; #', "\\u0022 . } }", "\\\\u0041\\U0001F600", "C:\\users\\", "\x01cafe\x7f\x00\b\f",
        "a\nb\r\n\tc .\n", "é😀\u2028+&=%41", "_:b ?x ''' \"\"\"", "",
    ]  # fmt: skip
    graph = endpoint.new_graph()
    aim(project, endpoint, graph=graph)
    project.turtle("a.ttl", " ".join(f":s :p {json.dumps(text, ensure_ascii=False)} ." for text in texts))
    project("sync")
    assert endpoint.triples(graph) == sorted(f"s p {text}" for text in texts)
    project("verify")
    project.turtle("a.ttl", ":s :p :o .")
    project("sync")
    assert endpoint.triples(graph) == ["s p o"]


@on_real_servers
def test_verify_sees_drift_through_rewritten_literals_and_row_limits(project, endpoint):
    literals = {
        "integer": ["007", "+5", "-0", "100"], "int": ["3"], "decimal": ["1.50", "2.0", ".5"], "boolean": ["true", "0"],
        "double": ["1.23456789012E0", "1e3"], "float": ["0.1"], "date": ["2020-01-01+00:00"], "gYear": ["2020"],
        "dateTime": ["2020-01-01T00:00:00.000+00:00", "2020-01-01T10:00:00.50+02:00", "2020-01-01T00:00:00"],
        "time": ["10:00:00.000"], "string": ["s"], "anyURI": ["http://x"],
    }  # fmt: skip
    typed = [f'"{value}"^^xsd:{kind}' for kind, values in literals.items() for value in values]
    kept = " ".join(f":l{i} :p {each} ." for i, each in enumerate([*typed, '"x"@en-US'])) + numbered(range(120))
    graph = endpoint.new_graph()
    aim(project, endpoint, graph=graph)
    project.turtle("a.ttl", f"{kept} :gone :p 01 .")
    project("sync")
    project.turtle("a.ttl", kept)
    project("sync")
    assert "t: no drift in 142 triples" in project("verify").out

    endpoint.delete(graph, ':s7 :p "v" . :l0 :p 7')
    endpoint.insert(graph, ":gone :p 1 . :l0 :p 8")
    [drift] = project("verify", "--json", code=1).json["targets"]
    assert (drift["missing"], drift["lingering"]) == (2, 1)
    assert "repaired" in project("verify", "t", "--repair").out
    project("verify")
    assert [each for each in endpoint.triples(graph) if each.startswith(("l0 ", "gone"))] == ["l0 p 7", "l0 p 8"]


def test_a_value_that_virtuoso_refuses_holds_up_nothing_else(project, virtuoso):
    graph = virtuoso.new_graph()
    aim(project, virtuoso, graph=graph)
    project.turtle("a.ttl", numbered(range(20)) + ':s5 :q "abc"^^xsd:integer .')
    assert 'refused 1 statement, such as <http://e/s5> <http://e/q> "abc"' in project("sync", code=1).err
    assert virtuoso.triples(graph) == expected(range(20))
    assert standing(project)["lag"] == 1
    assert sent(project, code=1) == (0, 0)
    project.turtle("a.ttl", numbered(range(21)))
    assert sent(project) == (1, 0)
    assert (standing(project)["lag"], standing(project)["error"]) == (0, None)


@pytest.mark.parametrize(
    ("login", "code"), [({"auth": "digest"}, 0), ({"auth": "basic"}, 1), ({"password": "not the one"}, 1)]
)
def test_virtuoso_wants_a_digest_login(project, virtuoso, login, code):
    aim(project, virtuoso, graph=(graph := virtuoso.new_graph()), **login).turtle("a.ttl", numbered([1]))
    assert ("401" in project("sync", code=code).err) == bool(code)
    assert virtuoso.triples(graph) == expected([1]) * (not code)


@pytest.mark.parametrize(
    ("login", "header"),
    [
        ({"user": "ada", "password": PASSWORD}, f"Basic {b64encode(f'ada:{PASSWORD}'.encode()).decode()}"),
        ({"token": "${TOKEN_T}"}, "Bearer se/cret"),
        ({}, None),
    ],
)
def test_a_login_works_and_is_never_shown_or_stored(project, vivo_site, monkeypatch, tmp_path, login, header):
    monkeypatch.setenv("TOKEN_T", "se/cret")
    if header:
        vivo_site.target = {"use": "sparql", "update_url": f"{vivo_site.url}/sparql"}
    aim(project, vivo_site, **login or {"password": "wrong se/cret"}).turtle("a.ttl", numbered([1]))
    commands = ["sync", "publish t", "status", "status --json", "verify", "check", "log"]
    said = [project(*each.split(), "--log-level=debug", f"--log-file={tmp_path}/log", code=None) for each in commands]
    assert said[0].code == 1
    assert ("401" if header else "403") in said[2].out
    files = [tmp_path / "log", *(each for each in project.folder.glob(".stook/**/*") if each.is_file())]
    everything = str(said).encode() + b"".join(each.read_bytes() for each in files)
    assert not any(secret.encode() in everything for secret in ("se/cret", PASSWORD, (header or "se/cret")[-12:]))
    vivo_site.authorization = header
    aim(project, vivo_site, **login)
    assert sent(project) == (1, 0)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((403, "<H1>403 Account is not authorized</H1>"), "not authorized"),
        ((500, "<H1>500 Unknown error</H1>"), "Unknown error"),
    ],
)
def test_a_target_that_did_not_confirm_catches_up(project, vivo_site, reply, words, monkeypatch):
    monkeypatch.setattr(http, "sleep", lambda _: None)
    aim(project, vivo_site).turtle("a.ttl", numbered(range(30)))
    project("sync")
    vivo_site.fault = lambda _: reply
    project.turtle("a.ttl", numbered(range(15, 45)))
    failed = project("sync", code=1)
    assert "a: changed, version 2" in failed.out
    assert "The target 't' is behind" in failed.err and words in failed.err
    state = standing(project)
    assert (state["position"], state["lag"], words in state["error"]) == (1, 1, True)
    project.turtle("a.ttl", numbered(range(5, 35)))
    project("sync", code=1)
    vivo_site.fault = lambda _: None
    assert project.sync()["status"] == "unchanged"
    assert vivo_site.triples(KB2) == expected(range(5, 35))
    assert standing(project) == {
        "name": "t",
        "position": 3,
        "lag": 0,
        "error": None,
        "manual": False,
        "sources": {"a": 0},
    }


def test_only_a_confirmation_counts(project, vivo_site):
    aim(project, vivo_site).turtle("a.ttl", numbered([1]))
    for reply, words in (
        ((200, "<html>Back soon.</html>"), "web page"),
        ((200, LOGIN_PAGE, {"Content-Type": "text/plain"}), "web page"),
        ((302, "", {"Location": "/vivo/login"}), "redirects"),
        ((200, LOGIN_PAGE), "web page"),
        ((400, "<H1>400 Failed to parse</H1>"), "Failed to parse"),
        ((202, ""), "only queued"),
    ):
        vivo_site.fault = lambda _, reply=reply: reply
        assert words in project("sync", code=1).err
    assert standing(project)["position"] == 0


def test_what_vivo_applied_before_a_500_is_not_stranded(project, vivo_site):
    vivo_site.fault = vivo_site.fail_half_way
    aim(project, vivo_site).turtle("a.ttl", numbered(range(6)))
    project("sync", code=1)
    assert vivo_site.triples(KB2)
    vivo_site.fault = lambda _: (500, "")
    project.turtle("a.ttl", numbered(range(5, 40)))
    project("sync", code=1)
    vivo_site.fault = lambda update: update.count("\n") > 10 and vivo_site.fail_half_way(update)
    project("sync")
    assert vivo_site.triples(KB2) == expected(range(5, 40))


def test_a_refusal_does_not_prove_that_an_earlier_try_left_nothing(project, vivo_site):
    faults = [vivo_site.fail_half_way]
    vivo_site.fault = lambda update: faults.pop()(update) if faults else (400, "")
    aim(project, vivo_site).turtle("a.ttl", numbered([1, 2]))
    project("sync", code=1)
    vivo_site.fault = lambda _: None
    project.turtle("a.ttl", numbered([3]))
    project("sync")
    assert vivo_site.triples(KB2) == expected([3])


def test_a_killed_publish_goes_on_and_strands_nothing(project, vivo_site):
    aim(project, vivo_site, batch_size=10, publish="manual").turtle("a.ttl", numbered(range(100)))
    project("sync")
    reached, killed = threading.Event(), threading.Event()

    def stall(update):
        if len(vivo_site.updates) == 4:
            killed.wait(0.6)  # long enough for the progress to be saved
        elif len(vivo_site.updates) == 6 and not reached.is_set():
            vivo_site.change(update)
            reached.set()
            killed.wait(60)
            return 500, ""
        return None

    vivo_site.fault = stall
    process = project.start("publish", "t")
    assert reached.wait(60)
    process.kill()
    process.communicate()
    killed.set()
    assert vivo_site.sent() == (60, 0)
    assert standing(project)["position"] == 0
    project("verify")

    project.turtle("a.ttl", numbered(range(0, 120, 2)))
    project("sync")
    project("publish", "t")
    assert vivo_site.triples(KB2) == expected(range(0, 120, 2))
    added, removed = vivo_site.sent()
    assert (added <= 50 + 10, removed) == (True, 50)


def test_two_commands_never_write_at_once(project, vivo_site, storage):
    aim(project, vivo_site, batch_size=10, publish="manual").turtle("a.ttl", numbered(range(50)))
    project("sync")
    free = threading.Event()
    vivo_site.fault = lambda _: vivo_site.updates and not free.wait(60)
    first = project.start("publish", "t")
    eventually(lambda: vivo_site.updates)
    threading.Timer(0.5, free.set).start()
    assert "up to date" in project("publish", "t").out
    first.communicate()
    assert (first.returncode, vivo_site.sent()) == (0, (50, 0))


def test_a_manual_target_waits_and_shows_its_change_first(project, vivo_site):
    aim(project, vivo_site, publish="manual").turtle("a.ttl", numbered(range(200)))
    project("sync")
    assert "t: 1 commit behind; 'stook publish t' catches it up" in project("status").out
    assert not vivo_site.updates
    project("publish", "t")
    vivo_site.sent()
    for value in ("never sent", "w"):
        project.turtle("a.ttl", numbered(range(198)) + numbered([198, 199], value))
        project("sync")
    shown = project("publish", "t", "--dry-run").out
    assert "p changed: v -> w" in shown
    assert not vivo_site.updates
    assert project("publish", "t", "--json").json["added"] == 2
    assert vivo_site.sent() == (2, 2)
    assert "Did you mean 't'" in project("publish", "tt", code=2).err


def test_a_dry_run_sends_nothing_and_an_idle_sync_stays_light(project, vivo_site):
    aim(project, vivo_site).turtle("a.ttl", numbered([1]))
    vivo_site.fault = lambda _: (503, "")
    project("sync", code=1)
    vivo_site.fault = lambda _: None
    project("sync", "--dry-run")
    assert not vivo_site.updates
    project("sync")
    script = "import stook, sys; stook.open(sys.argv[1]).sync(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, project.folder], text=True).split()
    assert not {"duckdb", "httpx", "numpy", "grpc"} & set(modules)


def test_batches_are_bounded_and_keep_each_quads_graph(project, vivo_site):
    vivo_site.target = {"use": "sparql", "url": f"{vivo_site.url}/sparql"}
    target = {**vivo_site.target, "batch_size": 7, "batch_bytes": 1000}
    project.configure({"store": False, "targets": {"t": target}}, a="a.trig")
    project.turtle("a.trig", f"{numbered(range(20))} :g {{ {numbered(range(9), 'é' * 150)} }}")
    project("sync")
    assert max(update.count(" .\n") for update in vivo_site.updates) == 7
    assert max(len(update.encode()) for update in vivo_site.updates) < 1000
    assert (len(vivo_site.triples("http://e/graph/a")), len(vivo_site.triples("http://e/g"))) == (20, 9)


def test_edited_settings_move_the_triples(project, vivo_site):
    project.turtle("a.ttl", numbered([1, 2]))
    project.turtle("b.ttl", numbered([2, 3]))
    assert sent(aim(project, vivo_site, "ab")) == (3, 0)
    assert sent(aim(project, vivo_site, "ab", name="renamed")) == (0, 0)
    assert sent(aim(project, vivo_site, "ab", graph="e:g")) == (3, 3)
    assert (vivo_site.triples(KB2), vivo_site.triples("http://e/g")) == ([], expected([1, 2, 3]))
    project.edit("stook.yaml", '"graph": "e:g"', '"sources": ["b"]')
    assert sent(project) == (2, 3)

    project.turtle("b.ttl", numbered([3, 4]))
    with Vivo() as other:
        aim(project, other, "ab")("sync")
        assert other.triples(KB2) == expected([1, 2, 3, 4])
    project.turtle("a.ttl", numbered([5]))
    aim(project, vivo_site, "ab")("sync")
    assert vivo_site.triples(KB2) == expected([3, 4, 5])
    project.configure({"store": False}, a="a.ttl", b="b.ttl")
    assert "still holding what was published: t" in project("status").out


def test_a_source_that_leaves_the_list_keeps_its_triples_until_that_is_accepted(project, vivo_site):
    def take(sources, listed="abc"):
        targets = {"t": {**vivo_site.target, "sources": list(sources)}}
        return project.configure({"store": False, "targets": targets}, **{each: f"{each}.ttl" for each in listed})

    for number, name in enumerate("abc"):
        project.turtle(f"{name}.ttl", numbered([number]))
    take("abc")("sync")
    project.turtle("a.ttl", numbered([0, 3]))
    project.turtle("b.ttl", numbered([1, 4]))
    assert "no longer takes 'b'" in take("a", listed="ab")("sync", code=3).err
    project("publish", "t", code=3)
    project("sync", "a", "--accept", code=3)
    assert "stook publish t --accept" in project("status").out
    assert vivo_site.triples(KB2) == expected(range(4))
    assert sent(project, "--prune", code=3) == (0, 1)
    assert project("publish", "t", "--accept", "--json").json["removed"] == 1
    project("sync")
    assert vivo_site.triples(KB2) == expected([0, 3])


def test_the_order_in_which_a_database_lists_sources_does_not_matter(project, vivo_site, monkeypatch):
    by_name = records.all_sources
    monkeypatch.setattr(records, "all_sources", lambda *arguments: dict(reversed(by_name(*arguments).items())))
    for name in "ab":
        project.turtle(f"{name}.ttl", numbered([name]))
    aim(project, vivo_site, "ab")("sync")
    assert standing(project)["lag"] == 0


@on_real_servers
def test_many_graphs_share_their_requests(project, endpoint, monkeypatch):
    graphs, posted, post = [endpoint.new_graph() for _ in range(210)], [], Connection._post
    monkeypatch.setattr(Connection, "_post", lambda self, kind, *rest: posted.append(kind) or post(self, kind, *rest))
    project.configure({"store": False, "targets": {"t": endpoint.target}}, a={"from": "a.trig", "guard": False})
    project.turtle("a.trig", " ".join(f"<{graph}> {{ :s :p 1, 2 }}" for graph in graphs))
    project("sync")
    project.turtle("a.trig", " ".join(f"<{graph}> {{ :s :p 1 }}" for graph in graphs))
    project("sync")
    endpoint.delete(graphs[7], ":s :p 1")
    endpoint.insert(graphs[8], ":s :p 2")
    [drift] = project("verify", "--json", code=1).json["targets"]
    assert (drift["checked"], drift["missing"], drift["lingering"]) == (210, 1, 1)
    assert (posted.count("update"), posted.count("query") < 15) == (3, True)


def test_a_followed_stream_waits_for_no_target_and_needs_no_message_to_catch_it_up(project, vivo_site, nats):
    stream, stopping, answering = NatsStream(nats), threading.Event(), threading.Event()
    vivo_site.fault = lambda _: not answering.is_set() and answering.wait(60) and (503, "")
    targets = {"t": {**vivo_site.target, "retries": 0}}
    project.configure({"store": False, "targets": targets}, c={"from": stream.source, **ROOT})
    with stook.open(project.folder) as opened, ThreadPoolExecutor() as pool:
        following = pool.submit(opened.consume, until=stopping, told=lambda _: None)
        try:
            for word in ("first", "second"):
                stream.send(curation("a", word))
                eventually(lambda word=word: any(word in line for line in project.export()))
            answering.set()
            eventually(lambda: standing(project)["lag"] == 0)
        finally:
            answering.set()
            stopping.set()
        following.result()
    assert [each for each in vivo_site.triples(KB2) if "says" in each] == ["a says second"]


def test_language_tags_are_sent_in_their_usual_case(project, vivo_site):
    tags = ["en", "en-US", "zh-Hant-TW", "de-CH-1996", "en-x-us", "en-US-u-ca-buddhist"]
    literals = [f'"x"@{tag}' for tag in tags] + ['"\\"@en-us <a:b> ."']
    aim(project, vivo_site).turtle("a.ttl", f":s :p {', '.join(literals)} .")
    project("sync")
    assert {line.split(" ", 2)[2][:-2] for line in vivo_site.updates[0].split("\n")[1:-1]} == set(literals)


def test_two_targets_on_one_server_share_a_triple(project, vivo_site):
    targets = {name: {**vivo_site.target, "sources": name} for name in "ab"}
    project.configure({"store": False, "targets": targets}, a="a.ttl", b="b.ttl")
    for a, b in (([1, 2], [2, 3]), ([1], [2, 3]), ([1], [3])):
        project.turtle("a.ttl", numbered(a))
        project.turtle("b.ttl", numbered(b))
        project("sync")
        assert vivo_site.triples(KB2) == expected({*a, *b})
    project("verify")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"use": "sparkle"}, "Did you mean 'sparql'"),
        ({"source": ["a"]}, "Did you mean 'sources'"),
        ({"sources": ["aa"]}, "There is no source 'aa'"),
        ({"sources": None}, "'sources' is blank"),
        ({"publish": "later"}, "'publish' is not valid"),
        ({"update_url": "example.edu/sparql"}, "begins with http://"),
        ({"graph": "two words"}, "'graph' is not valid"),
        ({"user": "ada"}, "both 'user' and 'password'"),
        ({"batch_size": 0}, "'batch_size' is not valid"),
    ],
)
def test_wrong_settings_are_named_before_anything_is_done(project, vivo_site, settings, words):
    target = {"use": "sparql", "update_url": f"{vivo_site.url}/sparql", **settings}
    project.configure({"targets": {"t": target}}, a="a.ttl").turtle("a.ttl", numbered([1]))
    for command in ("check", "sync"):
        said = project(command, code=2).err
        assert words in said and "stook.yaml, line" in said
    assert project.configure(a="a.ttl").export() == []


def test_a_source_of_tables_is_neither_published_nor_adopted(project, vivo_site):
    tables = {"from": "in/", "into": {"database": "sqlite:///a.db"}}
    project.configure(a=tables).turtle("a.ttl", numbered([1]))
    assert "fills SQL tables" in project("adopt", "a", project.folder / "a.ttl", "--graph", KB2, code=2).err
    project.configure({"targets": {"t": {**vivo_site.target, "sources": "a"}}}, a=tables)
    assert "no triples to publish" in project("publish", "t", code=2).err


def test_a_missing_variable_fails_only_its_target(project, vivo_site):
    aim(project, vivo_site, password="${NOT_SET_T}").turtle("a.ttl", numbered([1]))
    assert project.sync(code=1)["status"] == "changed"
    assert "${NOT_SET_T}" in standing(project)["error"]


def test_verify_finds_damaged_and_missing_artifacts(project, storage, request):
    project.configure({"store": False}, a="a.ttl").turtle("a.ttl", numbered([1]))
    project("sync")
    assert "none damaged" in project("verify").out
    first, second, *_ = project.folder.glob(".stook/*/??/*.parquet")
    if "copies" in first.parts:
        bucket = request.getfixturevalue("s3").bucket(os.environ["STOOK_ARTIFACTS_URL"])
        bucket.put(first.name, b"damaged")
        bucket.delete(second.name)
    else:
        first.write_bytes(b"damaged")
        second.unlink()
    said = project("verify", code=1).err
    assert f"{first.name} is damaged" in said and f"{second.name} is missing" in said


def test_verify_misses_no_document_that_is_held_or_has_failed(project):
    project.configure({"store": False}, a="a.ttl", b="b.ttl").turtle("a.ttl", numbered(range(20)))
    project.turtle("b.ttl", ":cut :off")
    project("sync", code=1)
    project.turtle("a.ttl", numbered([1]))
    project("sync", "a", code=3)
    project("verify")
    packs = list(project.folder.glob(".stook/artifacts/??/*.pack"))
    for pack in packs:
        pack.unlink()
    assert len(project("verify", "--json", code=1).json["damage"]) == len(packs) == 3

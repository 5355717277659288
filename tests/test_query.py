import socket

import pytest


@pytest.fixture
def graph(project):
    project.configure(a="a.ttl").turtle("a.ttl", ":s :service 'a, \\u001b[2J[b]' ; :n 1 .")
    project.sync()
    return project


def test_result_formats(graph):
    query = "SELECT ?s ?o { ?s e:service ?o }"
    assert graph("query", query).lines == ["s    o", "---  -------------", "e:s  a, \\x1b[2J[b]"]
    assert graph("query", query, "--format", "csv").out == 's,o\r\nhttp://e/s,"a, \x1b[2J[b]"\r\n'
    assert graph("query", f"@{graph.write('q.rq', query)}", "--json").json["head"] == {"vars": ["s", "o"]}
    assert graph("query", "ASK { e:s e:n 1 }").lines == ["true"]
    assert graph("query", "CONSTRUCT WHERE { ?s e:n ?o }", "--format", "turtle").lines[-1] == "e:s e:n 1 ."
    assert "cannot be written as 'turtle'" in graph("query", query, "--format", "turtle", code=2).err


def test_a_project_that_never_synced_answers_with_nothing(project):
    assert project.configure(a="a.ttl").select("SELECT * { ?s ?p ?o }") == []


@pytest.mark.parametrize(
    "pattern",
    [
        "SERVICE <URL> {}",
        "service silent <URL> {}",
        "SERVICESILENT<URL>{}",
        "?s ?p 1SERVICE<URL>{}",
        "OPTIONAL { ?s ?p trueSERVICE<URL>{} }",
        "SERVICEx: {}",
        "?s ?p trueSERVICEx: {}",
        "FILTER EXISTS { SERVICE ?u {} }",
    ],
)
def test_service_is_refused_in_any_spelling(graph, pattern):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        query = f"PREFIX x: <URL> PREFIX trueSERVICQx: <URL> SELECT * {{ {pattern} }}"
        outcome = graph("query", query.replace("URL", f"http://127.0.0.1:{listener.getsockname()[1]}/"), code=1)
        assert "SERVICE is not allowed" in outcome.err
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_word_service_is_fine_where_it_is_no_keyword(graph):
    query = """PREFIX service: <http://e/>
        SELECT ?service { ?service service:service ?o FILTER(?o != 'SERVICE <a> {}') } # service"""
    assert graph.select(query) == [("http://e/s",)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("INSERT DATA { e:a e:b e:c }", "Updates are not allowed"),
        ("PREFIX x: <http://x/> DROP ALL", "Updates are not allowed"),
        ("SELECT * { ?s nope:p ?o }", "the prefix 'nope' is not declared"),
        ("SELECT * {\n?s ?p ?o", "near line 2, at the end of '?s ?p ?o'"),
        ("SELECT ?s (COUNT(*) AS ?n) { ?s ?p ?o }", "GROUP BY"),
        ("ASK " + "{" * 20_000 + "}" * 20_000, "limit of 200"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refused_query_says_why(graph, query, message):
    assert message in graph("query", query, code=1).err

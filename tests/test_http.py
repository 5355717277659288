import gzip
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from stook.plugin import InputError, http
from support import mapped, yarrrml

BODY = b"<http://e/s> <http://e/p> 1 .\n<http://e/s> <http://e/p> 2 .\n"
HALF = BODY[: len(BODY) // 2]


class Server(ThreadingHTTPServer):
    """Gives its replies in order, and the last one from then on."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.requests, self.sent = [(200, {}, BODY)], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append(self.headers)
        self.server.sent.append((self.command, self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))))
        replies = self.server.replies
        status, headers, body = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_response(status)
        length = {} if "Transfer-Encoding" in headers else {"Content-Length": len(body)}
        for name, value in (length | headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def servers():
    started = [Server(), Server()]
    yield started
    for each in started:
        each.shutdown()
        each.server_close()


@pytest.fixture
def server(servers, project):
    project.configure(web={"from": f"{servers[0].url}/data.ttl", "guard": False})
    return servers[0]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(http, "sleep", asked.append)
    return asked


@pytest.mark.parametrize(
    ("header", "value", "condition"),
    [("ETag", '"v1"', "If-None-Match"), ("Last-Modified", formatdate(1e9, usegmt=True), "If-Modified-Since")],
)
def test_requests_are_conditional_unless_forced_or_sent_elsewhere(project, server, header, value, condition):
    server.replies = [(200, {header: value}, BODY), (304, {}, b""), (304, {}, b""), (200, {header: value}, BODY)]
    project.sync()
    assert project.change() == project.change() == project.change("--force") == ("unchanged", 0, 0)
    project.configure(web=f"{server.url}/moved.ttl").sync()
    assert [each[condition] for each in server.requests] == [None, value, value, None, None]
    assert len(project.export()) == 2


def test_a_date_as_new_as_the_reply_is_not_trusted(project, server):
    server.replies = [(200, {"Last-Modified": formatdate(2**33, usegmt=True)}, BODY)]
    project.sync(), project.sync()
    assert server.requests[1]["If-Modified-Since"] is None


def test_a_changed_recipe_fetches_again_as_it_may_want_more(project, server):
    server.replies = [(200, {"ETag": "1"}, b"id\n1\n")]
    project.configure(web=mapped(f"{server.url}/export?id=7")).write("m.yml", yarrrml(["e:p", "$(id)"]))
    project.sync()
    project.write("m.yml", yarrrml(["e:q", "$(id)"]))
    assert project.change() == ("changed", 1, 1)
    assert server.requests[1]["If-None-Match"] is None


def test_a_corrected_media_type_mends_the_same_bytes(project, server):
    server.replies = [(200, {"Content-Type": kind}, BODY) for kind in ("text/plain", "text/turtle")]
    project.configure(web=f"{server.url}/data").sync(code=1)
    assert project.change() == ("changed", 2, 0)


def test_a_variable_in_the_address_stays_out_of_the_base(project, server, monkeypatch):
    monkeypatch.setenv("PORT", str(server.server_port))
    server.replies = [(200, {}, b"<#me> a <T> .")]
    project.configure(web="http://127.0.0.1:${PORT}/a.ttl").sync()
    assert project.select("SELECT * { ?s a ?t }") == [("http://e/a.ttl#me", "http://e/T")]


def test_a_held_run_keeps_the_cursor_and_a_failed_one_drops_it(project, server):
    project.configure(web=f"{server.url}/data.ttl")
    server.replies = [(200, {"ETag": "1"}, BODY), *[(200, {"ETag": "2"}, b"# none")] * 2, (200, {"ETag": "3"}, b"<")]
    project.sync(), project.sync(code=3), project.sync(code=3), project.sync(code=1), project.sync(code=1)
    assert [each["If-None-Match"] for each in server.requests] == [None, "1", "1", "1", None]


def test_passing_faults_are_retried_when_the_server_says(project, server, waits):
    dated = {"Retry-After": formatdate(2**31, usegmt=True)}
    server.replies = [
        (503, {}, b""),
        (429, {"Retry-After": "7"}, b""),
        (502, {}, b""),
        (200, {}, BODY),
        (503, dated, b""),
    ]
    assert project.change() == ("changed", 2, 0)
    assert waits == [0.25, 7, 1]
    assert "asks for a wait of" in project("sync", code=1).err


@pytest.mark.parametrize(
    ("reply", "tries", "cause"),
    [
        ((200, {"Content-Length": len(BODY)}, HALF), 5, "No whole reply"),
        ((200, {"Transfer-Encoding": "chunked"}, b"%x\r\n%b\r\n" % (len(HALF), HALF)), 5, "No whole reply"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(HALF)[:-8]), 5, "cut off"),
        ((206, {}, HALF), 1, "206"),
        ((404, {}, HALF), 1, "404 Not Found"),
        ((500, {}, HALF), 5, "500"),
        ((200, {}, b""), 1, "empty"),
        ((302, {"Location": "/again"}, b""), 10, "redirects"),
    ],
)
def test_a_reply_that_is_not_whole_is_a_failure(project, server, reply, tries, cause):
    server.replies.append(reply)
    project.sync()
    assert project.change(code=1) == ("failed", 0, 0)
    [error] = project.errors()
    assert (error["file"], len(server.requests) - 1) == (f"{server.url}/data.ttl", tries)
    assert cause in error["message"]
    assert len(project.export()) == 2


def test_the_media_type_chooses_the_syntax_and_the_url_is_the_base(project, server):
    server.replies = [
        (
            200,
            {"Content-Type": "text/turtle; charset=utf-8", "Content-Encoding": "gzip"},
            gzip.compress(b"<#me> a <T> ."),
        )
    ]
    project.configure(web=f"{server.url}/people/me").sync()
    assert project.select("SELECT * { ?s a ?t }") == [(f"{server.url}/people/me#me", f"{server.url}/people/T")]


def test_secrets_stay_with_their_server_and_out_of_all_output(project, servers, monkeypatch, tmp_path):
    home, other = servers
    monkeypatch.setenv("KEY", "s3cret/key")
    fetcher = {"use": "http", "url": home.url + "/${KEY}/a.ttl?key=${KEY}", "headers": {"X-Key": "${KEY}"}}
    project.configure(web={"from": fetcher})
    home.replies = [(302, {"Location": f"{other.url}/a.ttl"}, b""), (401, {}, b"")]
    logged = ["--debug", "--log-file", tmp_path / "log"]
    shown = [project("sync", *logged), project("sync", *logged, code=1), project("errors"), project("why", "e:s")]
    assert (home.requests[0]["X-Key"], other.requests[0]["X-Key"]) == ("s3cret/key", None)
    assert "s3cret" not in repr(shown)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()]
    monkeypatch.delenv("KEY")
    assert "${KEY}, which is not set" in project("sync", code=1).err


@pytest.fixture
def client(tmp_path):
    client = http.Client(tmp_path, lambda *_: None)
    yield client
    client.close()


@pytest.mark.parametrize(
    ("given", "path", "body", "content_type"),
    [
        ({"params": {"b": "x&y", "n": 2}}, "/?a=1&b=x%26y&n=2", b"", None),
        ({"form": {"b": "é &"}}, "/?a=1", b"b=%C3%A9+%26", "application/x-www-form-urlencoded"),
        ({"content": b"ASK {}", "content_type": "text/x"}, "/?a=1", b"ASK {}", "text/x"),
    ],
)
def test_a_post_is_repeated_whole(client, servers, given, path, body, content_type):
    home = servers[0]
    home.replies = [(503, {}, b""), (307, {"Location": path}, b""), (204, {}, b"")]
    assert client.request("POST", f"{home.url}/?a=1", **given).status == 204
    assert home.sent == [("POST", path, body)] * 3
    assert home.requests[-1]["Content-Type"] == content_type


@pytest.mark.parametrize(("status", "target"), [(301, 0), (302, 0), (303, 0), (307, 1), (308, 1)])
def test_a_post_is_not_redirected_into_a_get_or_to_another_server(client, servers, status, target):
    home, other = servers
    home.replies = [(status, {"Location": f"{servers[target].url}/login?key=s3cret"}, b""), (200, {}, b"")]
    with pytest.raises(InputError, match=r"redirects to http://\S+/login\. If"):
        client.request("POST", home.url, form={"password": "s3cret"})
    assert (len(home.sent), other.sent) == (1, [])


@pytest.mark.parametrize(("auth", "challenges"), [(httpx.BasicAuth, 0), (httpx.DigestAuth, 1)])
def test_a_login_stays_with_its_server(client, servers, auth, challenges):
    home, other = servers
    challenge = (401, {"WWW-Authenticate": 'Digest realm="r", nonce="n", qop="auth"'}, b"")
    home.replies = [*[challenge] * challenges, (302, {"Location": other.url}, b"")]
    assert client.request("GET", home.url, auth=auth("me", "s3cret")).body.read_bytes() == BODY
    assert home.requests[-1]["Authorization"].startswith(auth.__name__.removesuffix("Auth"))
    assert other.requests[0]["Authorization"] is None


def test_the_caller_handles_chosen_statuses_and_names_passing_faults(client, servers, waits):
    def check(reply):
        if reply.body.read_bytes() == b"busy":
            raise http.PassingError("It is busy.")

    home = servers[0]
    home.replies = [(200, {}, b"busy"), (500, {}, b"busy"), (500, {}, b"why"), (200, {}, b"busy")]
    reply = client.request("GET", home.url, handle={500}, check=check)
    assert (reply.status, reply.body.read_bytes(), waits) == (500, b"why", [0.25, 0.5])
    with pytest.raises(InputError, match=r"It is busy\. That was try 2"):
        client.request("GET", home.url, check=check, retries=1)


def test_requests_to_one_server_keep_their_interval(client, servers, waits, monkeypatch):
    monkeypatch.setattr(http, "monotonic", lambda: 100 + sum(waits))
    monkeypatch.setattr(http, "_last_heard", {})
    servers[0].replies.insert(0, (503, {}, b""))
    for each in (servers[0], servers[1], servers[0]):
        client.request("GET", each.url, interval=2)
    assert waits == [0.25, 1.75, 2]

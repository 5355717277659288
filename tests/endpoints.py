"""SPARQL servers for the tests, on loopback: Virtuoso, Oxigraph, and a stand-in for VIVO."""

import json
import re
import secrets
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import httpx
import pyoxigraph as ox

from servers import Server, free_ports, program

KB2 = "http://vitro.mannlib.cornell.edu/default/vitro-kb-2"
PASSWORD = "pass word&=1"


class Endpoint:
    """What a curator can do to a server, behind Stook's back."""

    def new_graph(self):
        return f"http://e/graph/{secrets.token_hex(4)}"

    def rows(self, query):
        return self.ask(query)["results"]["bindings"]

    def triples(self, graph):
        """Sorted, as the texts of the terms without the tests' namespace."""
        found = []
        while page := self.rows(f"SELECT * {{ GRAPH <{graph}> {{ ?s ?p ?o }} }} LIMIT 1000 OFFSET {len(found)}"):
            found += [" ".join("_" if row[x]["type"] == "bnode" else row[x]["value"] for x in "spo") for row in page]
        return sorted(each.replace("http://e/", "") for each in found)

    def insert(self, graph, triples):
        self.change(f"PREFIX : <http://e/> INSERT {{ GRAPH <{graph}> {{ {triples} }} }} WHERE {{}}")

    def delete(self, graph, triples):
        self.change(f"PREFIX : <http://e/> DELETE DATA {{ GRAPH <{graph}> {{ {triples} }} }}")


class RealEndpoint(Endpoint, Server):
    auth = None

    def ask(self, query):
        return self._post(self.query_url, {"query": query}).json()

    def change(self, update):
        self._post(self.update_url, {"update": update})

    def probe(self):
        self.http = httpx.Client(auth=self.auth, trust_env=False, verify=False, timeout=60)
        self.ask("ASK {}")

    def _post(self, url, form):
        return self.http.post(url, data=form, headers={"Accept": "application/sparql-results+json"}).raise_for_status()


class Oxigraph(RealEndpoint):
    def prepare(self):
        [port] = free_ports(1)
        self.query_url, self.update_url = (f"http://127.0.0.1:{port}/{service}" for service in ("query", "update"))
        self.target = {"use": "sparql", "update_url": self.update_url}
        return [Path(sys.executable).with_name("oxigraph"), "serve", "--bind", f"127.0.0.1:{port}"]


class Virtuoso(RealEndpoint):
    """It cuts every answer at 50 rows, and takes updates only with a Digest login."""

    def prepare(self):
        self.sql_port, port = free_ports(2)
        self.query_url, self.update_url = (f"http://127.0.0.1:{port}/{path}" for path in ("sparql", "sparql-auth"))
        self.target = {"use": "sparql", "update_url": self.update_url, "user": "dba", "password": PASSWORD}
        (self.folder / "virtuoso.ini").write_text(
            "[Database]\nDatabaseFile=v.db\nErrorLogFile=v.log\nLockFile=v.lck\nTransactionFile=v.trx\n"
            "xa_persistent_file=v.pxa\n[TempDatabase]\nDatabaseFile=t.db\nTransactionFile=t.trx\n"
            f"[Parameters]\nServerPort=127.0.0.1:{self.sql_port}\nDisableUnixSocket=1\nNumberOfBuffers=10000\n"
            f"[HTTPServer]\nServerPort=127.0.0.1:{port}\nServerThreads=4\n[SPARQL]\nResultSetMaxRows=50\n"
        )
        self.auth = httpx.DigestAuth("dba", PASSWORD)
        return [program("virtuoso-t", "virtuoso-opensource-7-bin"), "-f", "-c", "virtuoso.ini"]

    def probe(self):
        if "Server online" not in (self.folder / "log").read_text():
            raise OSError("It is not online.")
        login = [program("isql-vt", "virtuoso-opensource-7-bin"), f"127.0.0.1:{self.sql_port}", "dba", "dba"]
        subprocess.run([*login, f"exec=USER_SET_PASSWORD('dba', '{PASSWORD}')"], check=True, capture_output=True)
        super().probe()


class Vivo(Endpoint, ThreadingHTTPServer):
    """VIVO's two APIs over a store in memory. At /sparql, it is a plain endpoint that wants ``authorization``.

    ``fault(update)`` may give a status, a body and headers to answer with instead.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            is_direct = self.headers["Content-Type"] == "application/sparql-update"
            form = {"update": body} if is_direct else dict(parse_qsl(body))
            status, text, *headers = self.server.answer(self.path, form, self.headers["Authorization"], len(body))
            self.send_response_only(status)
            kind = "application/sparql-results+json" if text.startswith("{") else "text/html"
            for name, value in {"Content-Type": kind, "Content-Length": len(text.encode()), **dict(*headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target = {"use": "vivo", "url": f"{self.url}/vivo/", "email": "root@e.org", "password": PASSWORD}
        self.store, self.updates, self.authorization = ox.Store(), [], None
        self.fault = self.query_fault = lambda _: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that was killed is no news."""

    def answer(self, path, form, authorization, size):
        if path == "/sparql" and authorization != self.authorization:
            return 401, f"<h1>401 {authorization} is wrong</h1>"
        if path != "/sparql":
            if path != f"/vivo/api/sparql{'Update' if 'update' in form else 'Query'}":
                return 404, "<h1>404</h1>"
            if (form.get("email"), form.get("password")) != ("root@e.org", PASSWORD):
                return 403, f"<H1>403 email/password combination is not valid: {form.get('password')}</H1>"
        if "query" in form:
            return self.query_fault(form["query"]) or (200, json.dumps(self.ask(form["query"])))
        update = form["update"]
        if size > 2 << 20 or "GRAPH" not in update:
            return 400, "<H1>400 No 'update' parameter.</H1>"
        if fault := self.fault(update):
            return fault
        # As the grammar has it, code points are expanded before anything is parsed.
        self.change(re.sub(r"\\u([0-9A-Fa-f]{4})", lambda found: chr(int(found[1], 16)), update))
        self.updates.append(update)
        return 200, "<H1>200 SPARQL update accepted.</H1>"

    def fail_half_way(self, update):
        head, *lines, end = update.split("\n")
        self.change("\n".join([head, *lines[: (len(lines) + 1) // 2], end]))
        return 500, "<H1>500 Unknown error</H1><pre>java.lang.StackOverflowError</pre>"

    def ask(self, query):
        return json.loads(self.store.query(query).serialize(format=ox.QueryResultsFormat.JSON))

    def change(self, update):
        self.store.update(update)

    def sent(self):
        """The numbers of triples that were added and removed since the last call."""
        updates, self.updates = self.updates, []
        return tuple(sum(u.count(" .\n") for u in updates if u.startswith(verb)) for verb in ("INSERT", "DELETE"))

"""Publishes invented PubMed articles to Oxigraph's server, and counts what a re-sync of 1% sends it."""

import argparse
import json
import sys
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # for its way to start the server

from articles import Articles, write
from endpoints import Oxigraph
from support import STOOK
from timing import timed


class Meter(ThreadingHTTPServer):
    """Stands before the server, so that the counts are not Stook's own."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            update = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.sent.update(requests=1, bytes=len(update), triples=update.count(b" .\n"))
            behind, kind = self.server.behind, {"Content-Type": self.headers["Content-Type"]}
            self.send_response_only(behind.http.post(behind.update_url, content=update, headers=kind).status_code)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def __init__(self, behind: Oxigraph) -> None:
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.behind, self.sent = behind, Counter()
        threading.Thread(target=self.serve_forever, daemon=True).start()


def main(count: int, folder: Path, server: Oxigraph) -> None:
    meter, articles = Meter(server), Articles(count)
    urls = {"update_url": f"http://127.0.0.1:{meter.server_port}/update", "query_url": server.query_url}
    settings = {
        "store": False,
        "sources": {"papers": {"from": "articles.xml", "format": "pubmed"}},
        "targets": {"portal": {"use": "sparql", "publish": "manual", **urls}},
    }
    (folder / "stook.yaml").write_text(json.dumps(settings))
    print(f"\n| {count:,} articles | triples changed | triples sent | requests | MB sent | publish, s | peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for what, share in (("first publish", 0), ("1% revised", 0.01), ("nothing changed", 0)):
        articles.revise(share)
        write(folder / "articles.xml", articles)
        [source] = json.loads(timed(STOOK, "sync", "--json", cwd=folder).output)["sources"]
        meter.sent.clear()
        took, sent = timed(STOOK, "publish", "portal", cwd=folder), meter.sent
        amounts = f"{source['added'] + source['removed']:,} | {sent['triples']:,} | {sent['requests']:,}"
        print(
            f"| {what} | {amounts} | {sent['bytes'] / 1e6:.2f} | {took.seconds:.2f} | {took.megabytes:.0f} |",
            flush=True,
        )
    [row] = server.rows("SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }")
    [source] = json.loads(timed(STOOK, "status", "--json", cwd=folder).output)["sources"]
    assert int(row["n"]["value"]) == source["quads"], "The server does not hold the version."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as scratch, Oxigraph() as oxigraph:
        main(parser.parse_args().articles, Path(scratch), oxigraph)

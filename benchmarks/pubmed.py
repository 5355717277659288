"""Times the format ``pubmed``, from a file to a committed version, beside Saxon running ``pubmed.xsl`` per record.

Saxon compiles the stylesheet once, and writes RDF/XML, which nothing parses or stores. It runs in one process, as in
the VIVO Harvester. Both must give the same triples.
"""

import argparse
import json
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path

import pyoxigraph as ox

import articles
from timing import Timing, median, print_header, print_row, timed

STOOK = Path(sys.executable).with_name("stook")
STYLESHEET = Path(__file__).with_name("pubmed.xsl")
SETTINGS = "base: https://example.edu/\nstore: false\nsources:\n  papers: {from: articles.xml, format: pubmed}\n"
SAXON = """
import sys
from saxonche import PySaxonProcessor

saxon = PySaxonProcessor(license=False)
stylesheet = saxon.new_xslt30_processor().compile_stylesheet(stylesheet_file=sys.argv[1])
with open("articles.xml", encoding="utf-8") as lines, open("saxon.out", "w", encoding="utf-8") as out:
    for line in lines:
        if line.startswith("<PubmedArticle>"):
            record = saxon.parse_xml(xml_text=f"<PubmedArticleSet>{line}</PubmedArticleSet>", encoding="utf-8")
            out.write(stylesheet.transform_to_string(xdm_node=record) + "\\0")
"""


def sync(folder: Path, expected: str = "changed", **environment: str) -> Timing:
    timing = timed(STOOK, "sync", "--json", cwd=folder, **environment)
    assert json.loads(timing.output)["sources"][0]["status"] == expected, timing.output
    return timing


def first_sync(folder: Path, **environment: str) -> Timing:
    shutil.rmtree(folder / ".stook", ignore_errors=True)
    return sync(folder, **environment)


def saxon(folder: Path) -> Timing:
    return timed(sys.executable, "-c", SAXON, STYLESHEET.absolute(), cwd=folder)


def check_same_triples(folder: Path) -> int:
    first_sync(folder), saxon(folder), timed(STOOK, "export", "-o", "stook.nq", cwd=folder)
    ours = {quad.triple for quad in ox.parse(path=folder / "stook.nq")}
    records = (folder / "saxon.out").read_bytes().split(b"\0")[:-1]
    theirs = {quad.triple for record in records for quad in ox.parse(record, ox.RdfFormat.RDF_XML)}
    assert ours == theirs, f"Only Stook: {list(ours - theirs)[:3]}\nOnly Saxon: {list(theirs - ours)[:3]}"
    return len(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=30_000)
    parser.add_argument("--compared", type=int, default=3_000, help="how many articles' triples are compared")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, made = Path(name), articles.Articles(arguments.articles)
        (folder / "stook.yaml").write_text(SETTINGS)
        articles.write(folder / "articles.xml", islice(made, arguments.compared))
        print(f"Both give the same {check_same_triples(folder):,} triples for the first articles.")

        articles.write(folder / "articles.xml", made)
        turns = [(first_sync(folder), saxon(folder)) for _ in range(arguments.runs)]
        ours, peer = (median(list(each)) for each in zip(*turns, strict=True))
        print_header(f"{made.count:,} articles, {(folder / 'articles.xml').stat().st_size / 1e6:.0f} MB")
        print_row("first sync", ours, peer)
        print_row("first sync, on one core", first_sync(folder, STOOK_THREADS="1"), peer)
        print_row("nothing changed", sync(folder, "unchanged"), peer)
        made.revise(0.01)
        articles.write(folder / "articles.xml", made)
        print_row("1% revised", sync(folder), peer)


if __name__ == "__main__":
    main()

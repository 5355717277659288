"""Times the xslt format against bare Saxon, which only translates: it reads no RDF and stores nothing.

Bare Saxon gets the records already cut, and compiles once. Its time is that of one process, divided by the cores.
As cores seldom scale so well, it also runs on all at once, each process with its share of the records.

    python benchmarks/xslt.py [--articles 30000] [--runs 1] [--stylesheet FILE]
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from articles import Articles, write
from timing import Timing, median, print_header, print_row, timed

STOOK = Path(sys.executable).with_name("stook")
SETTINGS = {
    "base": "https://example.edu/",
    "store": False,
    "sources": {"papers": {"from": "articles.xml", "format": {"use": "xslt", "stylesheet": "pubmed.xsl"}}},
}
BARE = """
import itertools, saxonche, sys
share, shares = map(int, sys.argv[1:])
saxon = saxonche.PySaxonProcessor(license=False)
program = saxon.new_xslt30_processor().compile_stylesheet(stylesheet_file="pubmed.xsl")
with open("articles.xml", encoding="utf-8") as lines, open(f"bare{share}.rdf", "w", encoding="utf-8") as output:
    for line in itertools.islice(lines, share, None, shares):
        if line.startswith("<PubmedArticle>"):
            record = saxon.parse_xml(xml_text=f"<PubmedArticleSet>{line}</PubmedArticleSet>", encoding="utf-8")
            output.write(program.transform_to_string(xdm_node=record))
"""
AT_ONCE = """
import subprocess, sys
code, shares = sys.argv[1:]
children = [subprocess.Popen([sys.executable, "-c", code, str(share), shares]) for share in range(int(shares))]
sys.exit(any([child.wait() for child in children]))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=30_000)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--stylesheet", type=Path, default=Path(__file__).with_name("pubmed.xsl"))
    options = parser.parse_args()
    cores = os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as scratch:
        folder, articles = Path(scratch), Articles(options.articles)
        write(folder / "articles.xml", articles)
        shutil.copy(options.stylesheet, folder / "pubmed.xsl")
        (folder / "stook.yaml").write_text(json.dumps(SETTINGS))
        bare, at_once, ours = [], [], []
        for _ in range(options.runs):
            bare.append(timed(sys.executable, "-c", BARE, 0, 1, cwd=folder))
            at_once.append(timed(sys.executable, "-c", AT_ONCE, BARE, cores, cwd=folder))
            shutil.rmtree(folder / ".stook", ignore_errors=True)
            ours.append(timed(STOOK, "sync", "--json", cwd=folder))
        [report] = json.loads(ours[-1].output)["sources"]
        one, first = median(bare), median(ours)
        ideal = Timing(one.seconds / cores, one.megabytes)
        print_header(f"{options.articles:,} articles, {report['added']:,} triples")
        print_row("first sync, against bare Saxon on one core", first, one)
        print_row(f"first sync, against that time shared among {cores} cores", first, ideal)
        print_row(f"first sync, against bare Saxon in {cores} processes at once", first, median(at_once))
        articles.revise(0.01)
        write(folder / "articles.xml", articles)
        print_row("1% of the articles changed", timed(STOOK, "sync", cwd=folder))
        print(f"\nStook takes {first.seconds / ideal.seconds:.2f} times as long as bare Saxon per core.")


if __name__ == "__main__":
    main()

"""A project that matches two tables as RDF, with the values on VIVO's contact cards."""

import csv
import gzip
import json
import shutil


def _opened(path):
    return (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="")


def write_project(tables, folder):
    """The first two columns are three steps from the entity, the next two are two, and the others one."""
    sources = {}
    for side in ("left", "right"):
        (folder / side).mkdir(parents=True)
        with (
            _opened(next(tables.glob(f"{side}.csv*"))) as table,
            (folder / side / "t.csv").open("w", newline="") as copy,
        ):
            columns = table.readline().strip().split(",")[1:]
            table.seek(0)
            shutil.copyfileobj(table, copy)
        values = [[f"e:{name}", f"$({name})"] for name in columns]
        nodes = {
            "": [["a", "foaf:Person"], ["obo:ARG_2000028", f"e:{side}/$(id)/card~iri"], *values[4:]],
            "/card": [["a", "vcard:Individual"], ["vcard:hasName", f"e:{side}/$(id)/name~iri"], *values[2:4]],
            "/name": [["a", "vcard:Name"], *values[:2]],
        }
        mappings = {
            f"m{end}": {"sources": ["t.csv~csv"], "s": f"e:{side}/$(id){end}", "po": po} for end, po in nodes.items()
        }
        prefixes = {"e": "http://e/", "obo": "http://purl.obolibrary.org/obo/"}
        (folder / f"{side}.yml").write_text(json.dumps({"prefixes": prefixes, "mappings": mappings}))
        sources[side] = {"from": side, "format": {"use": "rml", "mapping": f"{side}.yml"}}
    ways = ["obo:ARG_2000028/vcard:hasName/"] * 2 + ["obo:ARG_2000028/"] * 2 + [""] * len(columns)
    fields = {name: f"{way}e:{name}" for way, name in zip(ways, columns, strict=False)}
    sources["right"]["match"] = [{"type": "foaf:Person", "against": "left", "fields": fields}]
    (folder / "stook.yaml").write_text(json.dumps({"prefixes": {"e": "http://e/"}, "store": False, "sources": sources}))


def quality(tables, exported):
    """The precision and the F1 of the links in a spreadsheet."""
    with _opened(next(tables.glob("truth.csv*"))) as truth, _opened(exported) as links:
        true = {
            (f"http://e/left/{row['left_id']}", f"http://e/right/{row['right_id']}") for row in csv.DictReader(truth)
        }
        found = {(row["existing"], row["incoming"]) for row in csv.DictReader(links)}
    return len(true & found) / len(found), 2 * len(true & found) / (len(true) + len(found))

"""Loads markers with three look-ups into a table that has as many, beside a bare COPY of the resolved rows.

    python benchmarks/tables.py [--rows 1000000] [--runs 1] [--only default bulk] [--database URL]

Without --database it starts a PostgreSQL of its own. For the memory at ten million rows: --rows 10000000 --only bulk.
"""

import argparse
import contextlib
import secrets
import sys
import tempfile
from pathlib import Path

import duckdb
import psycopg

from timing import Timing, median, timed

STOOK = Path(sys.executable).with_name("stook")
SCHEMA = """
CREATE TABLE platform (platform_id serial PRIMARY KEY, name text NOT NULL);
CREATE TABLE reference (reference_id serial PRIMARY KEY, name text NOT NULL);
CREATE TABLE cv (cv_id serial PRIMARY KEY, term text NOT NULL);
INSERT INTO platform (name) SELECT 'platform' || i FROM generate_series(1, 20) i;
INSERT INTO reference (name) SELECT 'reference' || i FROM generate_series(1, 50) i;
INSERT INTO cv (term) SELECT 'term' || i FROM generate_series(1, 200) i;
CREATE TABLE marker (
    marker_id serial PRIMARY KEY, platform_id integer NOT NULL, reference_id integer, strand_id integer,
    name text NOT NULL, code text, ref text, sequence text, status integer NOT NULL DEFAULT 1,
    props jsonb DEFAULT '{{}}'
);
INSERT INTO marker (name, platform_id, reference_id, strand_id, code, ref, sequence)
    SELECT 'm' || left(md5(i::text), 8) || i, 1 + i % 20, 1 + i % 50, 1 + i % 200, 'c' || i, 'A', md5(i::text)
    FROM generate_series(1, {rows}) i;
ALTER TABLE marker ADD FOREIGN KEY (platform_id) REFERENCES platform,
    ADD FOREIGN KEY (reference_id) REFERENCES reference, ADD FOREIGN KEY (strand_id) REFERENCES cv;
CREATE INDEX ON marker (name)
"""
COPY = """
import psycopg, sys
with psycopg.connect(sys.argv[1]) as db, open("resolved.tsv", "rb") as file:
    columns = file.readline().decode().replace("\\t", ",")
    with db.cursor().copy(f"COPY marker ({columns}) FROM STDIN (FORMAT csv, DELIMITER '\\t')") as copy:
        while block := file.read(1 << 17):
            copy.write(block)
"""
FINGERPRINT = """SELECT count(*), sum(hashtext((name, platform_id, reference_id, strand_id, code, sequence)::text)),
    (SELECT count(*) FROM pg_constraint WHERE conrelid = 'marker'::regclass AND convalidated),
    (SELECT count(*) FROM pg_index WHERE indrelid = 'marker'::regclass) FROM marker"""
IFL = 1.5  # its time, against a bare COPY


def write_files(folder: Path, rows: int) -> None:
    rest = "'c' || i AS code, 'A' AS ref, md5(i::text) AS sequence, 1 AS status"
    for file, references in {
        "new.marker": """'platform' || 1 + i % 20 AS platform_name, 'reference' || 1 + i % 50 AS reference_name,
            'term' || 1 + i % 200 AS strand_name""",
        "resolved.tsv": "1 + i % 20 AS platform_id, 1 + i % 50 AS reference_id, 1 + i % 200 AS strand_id",
    }.items():
        duckdb.execute(
            f"""COPY (SELECT 'm' || left(md5(i::text), 8) || i AS name, {references}, {rest}
            FROM range({rows + 1}, {2 * rows + 1}) t(i)) TO '{folder / file}' (FORMAT csv, DELIMITER '\t')"""
        )


def measure(server: str, template: str, folder: Path, way: str) -> tuple[Timing, object]:
    name, url = f"{template}_run", f"{server}/{template}_run"
    load = [STOOK, "load", "-c", url, "-i", "new.marker", "--key", "name,platform_id"]
    command = {"copy": [sys.executable, "-c", COPY, url], "default": load, "bulk": [*load, "--bulk"]}[way]
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        try:
            timing = timed(*command, cwd=folder)
            with psycopg.connect(url) as db:
                return timing, db.execute(FINGERPRINT).fetchone()
        finally:
            admin.execute(f"DROP DATABASE {name} (FORCE)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=["copy", "default", "bulk"], default=["copy", "default", "bulk"])
    parser.add_argument("--database", metavar="URL", help="A server on which databases may be made, without a name.")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        if not (server := options.database):
            sys.path.append(str(Path(__file__).parent.parent / "tests"))
            from servers import Postgres

            server = stack.enter_context(Postgres()).url
        folder, template = Path(stack.enter_context(tempfile.TemporaryDirectory())), f"stook_{secrets.token_hex(4)}"
        write_files(folder, options.rows)
        admin = stack.enter_context(psycopg.connect(f"{server}/postgres", autocommit=True))
        admin.execute(f"CREATE DATABASE {template}")
        stack.callback(admin.execute, f"DROP DATABASE {template} (FORCE)")
        with psycopg.connect(f"{server}/{template}", autocommit=True) as db:
            db.execute(SCHEMA.format(rows=options.rows))
            db.execute("VACUUM ANALYZE")
        runs = [{way: measure(server, template, folder, way) for way in options.only} for _ in range(options.runs)]
    results = {result for run in runs for _, result in run.values()}
    assert len(results) == 1 and results.pop()[0] == 2 * options.rows, "The tables differ."
    timings = {way: median([run[way][0] for run in runs]) for way in options.only}
    print(f"| {options.rows:,} rows into as many | s | MB | of COPY | against the IFL |\n|---|--:|--:|--:|--:|")
    for way, timing in timings.items():
        share = timing.seconds / timings["copy"].seconds if "copy" in timings else 0
        against = f"{share:.2f}x | {IFL / share:.1f}x" if share else " | "
        print(f"| {way} | {timing.seconds:.2f} | {timing.megabytes:.0f} | {against} |")


if __name__ == "__main__":
    main()

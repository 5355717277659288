"""A small database to load files into, on PostgreSQL or SQLite."""

import sqlite3
from contextlib import closing

import psycopg

from support import stook

SCHEMA = """
CREATE TABLE kind (kind_id serial PRIMARY KEY, family text, term text NOT NULL, UNIQUE (term, family));
CREATE TABLE plot (plot_id serial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE tree (
    tree_id serial PRIMARY KEY, plot_id integer NOT NULL REFERENCES plot, kind_id integer REFERENCES kind,
    name text NOT NULL, note text, age integer CONSTRAINT sane_age CHECK (age < 1000), height numeric(6, 2),
    planted date, tags text[], status integer NOT NULL DEFAULT 1, props jsonb
);
CREATE INDEX tree_by_name ON tree (name);
CREATE TABLE crop (crop_id serial PRIMARY KEY, tree_id integer NOT NULL REFERENCES tree, year integer, kg real);
INSERT INTO kind (family, term) VALUES ('pome', 'apple'), ('pome', 'pear'), ('pome', 'wild'), ('stone', 'wild');
INSERT INTO plot (name) VALUES ('north'), ('south')
"""
MAPS = {
    "tree.nmap": "# a comment\nplot_name\tplot_id\tplot\tname\tplot_id\t\nvariety\tkind_id\tkind\tterm\tkind_id\tk1",
    "tree.dupmap": "name\tname\ttext\nplot_id\tplot_id\tinteger\n",
    "crop.nmap": "tree_name,plot_id\ttree_id\ttree\tname,plot_id\ttree_id\t",
    "crop.dupmap": "tree_id\ttree_id\tinteger\nyear\tyear\tinteger",
    "tree_prop.nmap": "tree_name,plot_id\ttree_id\ttree\tname,plot_id\ttree_id\t",
    "kvp.map": "tree_prop\tproperty_id\tproperty_value\ttree\ttree_id\tprops\n",
}


def owned_database(postgres):
    """The URL of a new database, for an owner who is no superuser."""
    name = postgres.new_place()["STOOK_DATABASE_URL"].rpartition("/")[2]
    with psycopg.connect(f"{postgres.url}/postgres", autocommit=True) as db:
        db.execute(f"CREATE ROLE {name} LOGIN CREATEROLE PASSWORD 'owners-word'; ALTER DATABASE {name} OWNER TO {name}")
    return f"postgresql://{name}:owners-word@{postgres.url.partition('@')[2]}/{name}"


class Orchard:
    def __init__(self, folder, url=None, schema=SCHEMA):
        self.folder, self.is_postgres = folder, bool(url)
        self.url = url or f"sqlite:///{folder / 'orchard.db'}"
        self.out, self.maps = folder / "out", folder / "maps"
        self.maps.mkdir()
        for name, content in MAPS.items():
            (self.maps / name).write_text(content)
        self.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" * self.is_postgres + schema)

    def run(self, script):
        if self.is_postgres:
            with psycopg.connect(self.url, autocommit=True) as db:
                db.execute(script)
        else:
            with closing(sqlite3.connect(self.folder / "orchard.db")) as db:
                db.executescript(script.replace("serial", "integer"))

    def rows(self, query):
        with closing(
            psycopg.connect(self.url) if self.is_postgres else sqlite3.connect(self.folder / "orchard.db")
        ) as db:
            return db.execute(query).fetchall()

    def column(self, name, table="tree"):
        return [value for [value] in self.rows(f"SELECT {name} FROM {table} ORDER BY {table}_id")]

    def write(self, name, content):
        """In text, each | stands for a tab."""
        path = self.folder / "in" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.replace("|", "\t").encode())
        return path

    def command(self, *arguments, code=0):
        return stook("load", "-c", self.url, "--maps", self.maps, *arguments, code=code)

    def load(self, content, *options, code=0, name="a.tree"):
        """The file's report."""
        [file] = self.command("-i", self.write(name, content), "--json", *options, code=code).json["files"]
        return file


def counts(report):
    names = ("loaded", "withheld", "present", "repeated", "conflicting", "updated", "rejected")
    return {name: report[name] for name in names if report[name]}


def reasons(report):
    return {each["line"]: each["reason"] for each in report["problems"]}

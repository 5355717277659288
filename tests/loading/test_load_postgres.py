"""What only a server shows: its types, rights, locks and crashes."""

import subprocess

import psycopg
import pytest

from orchard import counts, reasons
from suites import eventually
from support import STOOK, stook

DEFINITIONS = """SELECT conname, pg_get_constraintdef(oid), obj_description(oid) FROM pg_constraint
    WHERE conrelid = 'tree'::regclass UNION ALL SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid),
    obj_description(indexrelid) FROM pg_index WHERE indrelid = 'tree'::regclass ORDER BY 1, 2"""
TREES = "name|plot_name|variety\n" + "".join(f"t{i}|north|pear\n" for i in range(3000))
WAITING = "SELECT count(*) FROM pg_locks WHERE NOT granted"


def started(db, file, *options):
    command = [STOOK, "load", "-c", db.url, "--maps", db.maps, "-i", file, *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_the_server_judges_its_own_types(pg):
    cases = {  # a value, another spelling of it, and a bad one
        "char(3)": ("a", "a  ", "abcd"),
        "varchar(2)[]": ("{a,b}", '{"a", b}', "{abc}"),
        "numeric": ("1", "1.000", "1..0"),
        "numeric(4, 1)": ("1.25", "1.3", "12345"),
        "smallint": ("7", "+007", "40000"),
        "real": ("0.1", "1e-1", "1e99"),
        "boolean": ("t", "YES", "maybe"),
        "jsonb": ('{"a": 1.0, "b": "1.0"}', '{"b":"1.0","a":1}', "{"),
        "timestamptz": ("2020-01-01 12:00+02", "2020-01-01T10:00:00Z", "tomorrow"),
        "timestamp": ("2020-01-01 12:00:00.5", "2020-01-01T12:00:00.500", "2020-13-01"),
        "uuid": ("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0"),
        "mood": ("glad", "glad", "sad"),
        "even": ("2", "02", "3"),
    }
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(cases))
    pg.run(f"""CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN even AS int CHECK (VALUE % 2 = 0);
        CREATE TABLE every (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, {columns})""")
    header = "|".join(["id", *(f"c{i}" for i in range(len(cases)))])
    first, second, bad = zip(*cases.values(), strict=True)
    pg.load(f"{header}\n1|{'|'.join(first)}\n", name="a.every")
    rows = [["1", *second]] + [[str(i + 2), *first[:i], value, *first[i + 1 :]] for i, value in enumerate(bad)]
    report = pg.load("\n".join([header, *map("|".join, rows)]), name="a.every", code=1)
    assert counts(report) == {"present": 1, "rejected": len(cases)}
    assert [reason.split()[0] for reason in reasons(report).values()] == header.split("|")[1:]
    assert pg.rows("INSERT INTO every DEFAULT VALUES RETURNING id") == [(2,)]


def test_bulk_puts_back_every_key_and_index(pg):
    pg.run("""ALTER TABLE tree ADD CONSTRAINT "100% it's" FOREIGN KEY (status) REFERENCES plot MATCH FULL
            ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, ADD FOREIGN KEY (age) REFERENCES kind NOT VALID;
        COMMENT ON CONSTRAINT "100% it's" ON tree IS 'it''s so'; COMMENT ON INDEX tree_by_name IS 'names';
        CREATE INDEX ON tree USING gin (props) WITH (fastupdate = off) WHERE age > 1""")
    ids = "SELECT 'tree_by_name'::regclass::oid, oid FROM pg_constraint WHERE conname = 'tree_plot_id_fkey'"
    before, [old] = pg.rows(DEFINITIONS), pg.rows(ids)
    assert pg.load(TREES, "--bulk")["loaded"] == 3000
    assert pg.rows(DEFINITIONS) == before and set(old).isdisjoint(pg.rows(ids)[0])
    assert pg.column("name") == [f"t{i}" for i in range(3000)]


@pytest.mark.parametrize("options", [[], ["--bulk"]])
def test_a_kill_in_mid_load_changes_nothing(pg, options):
    pg.run("""CREATE FUNCTION halt(name text) RETURNS boolean LANGUAGE sql
        AS $$ SELECT CASE WHEN name = 't2500' AND current_query() LIKE 'COPY%'
            THEN pg_advisory_lock(1)::text END IS NULL $$;
        ALTER TABLE tree ADD CHECK (halt(name) OR note IS NULL)""")
    before = pg.rows(DEFINITIONS)
    with psycopg.connect(pg.url) as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        with started(pg, pg.write("a.tree", TREES), *options) as process:
            eventually(lambda: pg.rows(WAITING) == [(1,)])
            process.kill()
    assert (pg.rows("SELECT count(*) FROM tree"), pg.rows(DEFINITIONS)) == ([(0,)], before)


def test_two_loads_at_once_add_a_file_once(db):
    file = db.write("a.tree", TREES)
    if db.is_postgres:
        with psycopg.connect(db.url) as gate:
            gate.execute("LOCK TABLE tree IN SHARE MODE")
            processes = [started(db, file), started(db, file)]
            eventually(lambda: db.rows(WAITING) == [(2,)])
    else:
        processes = [started(db, file), started(db, file)]
    assert sorted(each.communicate()[0] for each in processes) == ["0\ta.tree\n", "3000\ta.tree\n"]
    assert len(db.column("name")) == 3000


def test_a_user_needs_only_the_rights_to_read_and_insert(pg):
    owner = pg.url.rpartition("/")[2]
    pg.run(f"""CREATE ROLE {owner}_clerk LOGIN PASSWORD 'clerks-word'; REVOKE TEMP ON DATABASE {owner} FROM PUBLIC;
        GRANT USAGE ON SCHEMA public TO PUBLIC; GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC""")
    file = pg.write("a.tree", 'tree_id|name|plot_name|props\n50|a|north|{"a":1}\n')
    call = ["load", "-i", file, "--maps", pg.maps, "-c", pg.url.replace(":owners-", "_clerk:clerks-")]
    assert stook(*call, "--dry-run").out == "1\ta.tree\n"
    assert "permission denied for table tree" in stook(*call, code=1).err
    pg.run("GRANT INSERT ON tree TO PUBLIC; GRANT USAGE ON tree_tree_id_seq TO PUBLIC")
    assert "--bulk was not used" in stook(*call, "--bulk").err
    assert (pg.column("name"), pg.rows("SELECT nextval('tree_tree_id_seq')")) == (["a"], [(51,)])


@pytest.mark.parametrize("password", ["wrong-word", "wrong-word@x", "wrong-word%40x"])
def test_a_password_never_shows(pg, password):
    url, file = pg.url.replace("owners-word", password), pg.write("a.tree", TREES)
    outcome = stook("load", "-v", "-c", url, "-i", file, "--log-level", "debug", code=None)
    assert outcome.code and "Error" in outcome.err and "wrong-word" not in outcome.err


def test_row_level_security_and_views_take_rows(pg):
    pg.run("""ALTER TABLE tree ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY northern ON tree USING (plot_id = 1); CREATE VIEW place AS SELECT name FROM plot""")
    report = pg.load("name|plot_name|tags\na|north|{x}\nb|south|\n", "--skip-rejects", "--bulk", code=1)
    assert "row-level security" in reasons(report)[3] and pg.rows("SELECT name, tags FROM tree") == [("a", ["x"])]
    assert counts(pg.load("name\nnorth\neast\n", "--key=name", name="a.place")) == {"loaded": 1, "present": 1}


def test_deferred_constraints_wait_and_a_check_that_breaks_names_its_line(pg):
    pg.run("""CREATE TABLE audit (tree_id int REFERENCES tree DEFERRABLE INITIALLY DEFERRED);
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO audit VALUES (new.tree_id); RETURN new; END';
        CREATE TRIGGER audit BEFORE INSERT ON tree FOR EACH ROW EXECUTE FUNCTION audit();
        ALTER TABLE tree ADD CHECK (1 / age > 0)""")
    report = pg.load("name|plot_id|age\na|1|0\nb|1|1\n", "--skip-rejects", code=1)
    assert (reasons(report), pg.column("name")) == ({2: "The database refuses it: division by zero."}, ["b"])


def test_a_map_may_name_a_schema(pg):
    (pg.maps / "crop.nmap").write_text("tree\ttree_id\tpublic.tree\tname\ttree_id\t")
    pg.run("ALTER TABLE crop DROP CONSTRAINT crop_tree_id_fkey")
    pg.write("a.crop", "tree|year\na|2020\n")
    assert pg.command("-d", pg.write("b.tree", "name|plot_id\na|1\n").parent).lines == ["1\tb.tree", "1\ta.crop"]

"""Finds the rows whose key stands twice in the file, or in the table already.

Hashes of the keys pick out the suspects, so a file of new rows costs little. Only suspects are compared.
"""

from stook.errors import InputError
from stook.tables.engine import text
from stook_services.loader.tables.plan import Plan, Target
from stook_services.loader.tables.reading import LINE_SHIFT
from stook_services.loader.tables.resolving import shown
from stook_services.loader.tables.stored import Stored, aliased
from stook_services.loader.tables.verdicts import Verdicts


def identifying(plan: Plan) -> list[str]:
    """The columns by which an update finds its row."""
    return plan.table.primary_key or plan.key


def stored_rows(plan: Plan, verdicts: Verdicts, stored: Stored) -> tuple[str, str]:
    """The hashes of keys that may be stored, and those rows: their values, and then the ones that identify them."""
    engine, table, rows = stored.engine, plan.table, verdicts.open
    with engine.scope() as kept:
        is_met = _is_met(plan, rows, stored)
        met, count = engine.table(f"SELECT {_keys(plan)}, {_hash(plan)} AS hash FROM {rows} WHERE {is_met}")
        kept.append(met)
    wanted = [table.columns[name] for name in [*plan.sources, *identifying(plan)]]
    return met, stored.near(table, [table.columns[name] for name in plan.key], met, count, wanted)


def check_findable(plan: Plan, verdicts: Verdicts, stored: Stored) -> None:
    """After the write: a row that is not found by its key would be added again, unless the schema forbids that."""
    table, rows = plan.table, verdicts.open
    if not table.alters_rows or any(set(key) <= set(plan.key) for key in table.unique_keys):
        return
    key = shown(plan.key, list(map(plan.value, plan.key)))
    lost = f"SELECT n >> {LINE_SHIFT}, {key} FROM {rows} WHERE NOT {_is_met(plan, rows, stored)} ORDER BY n LIMIT 1"
    for line, name in stored.engine.rows(lost):
        raise InputError(
            f"Once written, the row is not found by {name}, so a second load would add it again. A trigger or a "
            "policy changes or hides it. Write the key as the table keeps it, or choose another. Nothing was loaded.",
            line=line,
        )


def stored_pairs(target: Target, plan: Plan, verdicts: Verdicts, stored: Stored) -> tuple[str, str]:
    """Likewise for the pairs in a JSON column."""
    assert target.json
    engine, (owner, key, value) = stored.engine, plan.table.columns
    verdicts.add(f"""SELECT n, 'present' AS outcome, 'There is no value to add.' AS reason FROM {verdicts.open}
        WHERE {plan.value(value)} IS NULL AND {target.has_properties}""")
    verdicts.reject(f"""SELECT n, {text(f"Both {key} and {value} are needed.")} AS reason FROM {verdicts.open}
        WHERE {plan.value(key)} IS NULL OR {plan.value(value)} IS NULL""")
    column = target.stored.columns[owner]
    owners, count = engine.table(f"SELECT DISTINCT {plan.value(owner)} AS k0 FROM {verdicts.open}")
    objects = f"""(SELECT v0 AS id, v1 AS pairs, CASE WHEN json_valid(v1) THEN json_type(v1) END AS type
        FROM {stored.near(target.stored, [column], owners, count, [column, target.json])}
        WHERE v1 NOT IN ('{{}}', 'null'))"""
    verdicts.reject(f"""SELECT n, {text(f"The stored {target.json.name} is not a JSON object.")} AS reason
        FROM {verdicts.open} SEMI JOIN (FROM {objects} WHERE type IS DISTINCT FROM 'OBJECT')
            ON id = {plan.value(owner)}""")
    cells = {owner: "id", key: "pair.key", value: "pair.value"}
    pairs, _ = engine.table(
        f"""SELECT {aliased([cells[name] for name in plan.sources], "v")} FROM (
            SELECT id, unnest(map_entries(from_json(pairs, '"MAP(VARCHAR, VARCHAR)"'))) AS pair
            FROM {objects} WHERE type = 'OBJECT') WHERE pair.value IS NOT NULL"""
    )
    known = stored.with_pretended(plan.table, list(plan.sources), f"FROM {pairs}")
    return f"(SELECT {_hash(plan)} AS hash FROM {known})", known


def sift(plan: Plan, verdicts: Verdicts, met: str, known: str, stored: Stored, *, updates: bool) -> str:
    """Give the suspects their verdicts, and return the table of the stored rows that those refer to.

    Of a key's rows the stored one wins, and else the file's first; with ``updates``, the file's last.
    """
    engine, rows = stored.engine, verdicts.open
    suspects, count = engine.table(
        f"""SELECT {_hash(plan)} AS hash FROM {rows} GROUP BY ALL HAVING count(*) > 1
        UNION ALL SELECT hash FROM {met}"""
    )
    if not count:
        return ""
    among = f"WHERE {_hash(plan)} IN (FROM {suspects})"
    held, _ = engine.table(f"SELECT row_number() OVER () AS stored, * FROM {known} {among}")
    with engine.scope():
        given, _ = engine.table(f"SELECT n, {_digests(plan)} FROM {rows} {among}")
        there, _ = engine.table(f"SELECT stored, {_digests(plan)} FROM {held}")
        # Each step is a table, as several joins at once would not fit in little memory.
        editions, _ = engine.table(f"SELECT k, w, min(n) AS lead, max(n) AS last FROM {given} GROUP BY ALL")
        winner = "arg_max(lead, last)" if updates else "min(lead)"
        winners, _ = engine.table(f"SELECT k, {winner} AS winner FROM {editions} GROUP BY k")
        rivals, _ = engine.table(f"SELECT k, min(stored) AS stored, count(*) AS rivals FROM {there} GROUP BY k")
        joined, _ = engine.table(f"SELECT * FROM {given} JOIN {editions} USING (k, w)")
        for query in (
            f"SELECT *, w IN (SELECT w FROM {there}) AS is_stored FROM {{}}",
            f"SELECT * EXCLUDE (w, last) FROM {{}} JOIN {winners} USING (k)",
            f"SELECT * EXCLUDE k FROM {{}} LEFT JOIN {rivals} USING (k)",
        ):
            earlier, (joined, _) = joined, engine.table(query.format(joined))
            engine.drop(earlier)
        judged, _ = engine.table(
            f"""SELECT n, CASE
                WHEN {updates} AND lead <> winner THEN 'conflicting'
                WHEN is_stored THEN CASE WHEN n = lead THEN 'present' ELSE 'repeated' END
                WHEN NOT {updates} AND (stored IS NOT NULL OR lead <> winner) THEN 'conflicting'
                WHEN n <> lead THEN 'repeated'
                WHEN stored IS NOT NULL THEN 'updated' END AS outcome,
                lead, winner, rivals, CASE WHEN lead = winner OR NOT {updates} THEN stored END AS stored
            FROM {joined}"""
        )
        verdicts.add(f"SELECT n, outcome, lead FROM {judged} WHERE outcome IN ('present', 'repeated')")
        clashes = f"(FROM {judged} WHERE outcome IN ('conflicting', 'updated'))"
        if engine.has_rows(clashes):
            _explain(plan, verdicts, clashes, held, stored)
    return held


def _explain(plan: Plan, verdicts: Verdicts, clashes: str, held: str, stored: Stored) -> None:
    def differs(name: str) -> str:
        form = plan.table.columns[name].form
        return f"{form(f'own.{plan.value(name)}')} IS DISTINCT FROM {form(f'other.{plan.value(name)}')}"

    own, _ = stored.engine.table(f"SELECT * FROM {clashes} JOIN {verdicts.rows} USING (n)")
    key = shown(plan.key, [f"own.{plan.value(name)}" for name in plan.key])
    differences = ", ".join(
        f"""CASE WHEN {differs(name)} THEN {shown([name], [f"other.{plan.value(name)}"])}
            || ', not' || {shown([""], [f"own.{plan.value(name)}"])} END"""
        for name in plan.sources
    )
    in_table = f"{own} own JOIN {held} other USING (stored)"
    in_file = f"{own} own JOIN {verdicts.rows} other ON own.stored IS NULL AND other.n = winner"
    for who, pairs in (("'the stored row'", in_table), (f"'line ' || (winner >> {LINE_SHIFT})", in_file)):
        reason = f"'For ' || {key} || ', ' || {who} || ' has ' || concat_ws('; ', {differences}) || '.'"
        verdicts.add(f"SELECT own.n, outcome, {reason} AS reason, own.stored FROM {pairs}")
    renumbers = " OR ".join(["false", *(differs(name) for name in plan.table.primary_key if name in plan.sources)])
    verdicts.reject(
        f"""SELECT own.n, 'For ' || {key} || CASE
            WHEN rivals > 1 THEN ', there are ' || rivals || ' stored rows to update.'
            ELSE ', the stored row has another primary key, which an update does not change.' END AS reason
        FROM {in_table} WHERE outcome = 'updated' AND (rivals > 1 OR {renumbers})"""
    )


def _is_met(plan: Plan, rows: str, stored: Stored) -> str:
    """SQL for whether one of these rows has the hash of a stored key."""
    key = [plan.table.columns[name] for name in plan.key]
    [count] = stored.engine.row(f"SELECT count(*) FROM {rows}")
    known = stored.near(plan.table, key, f"(SELECT {_keys(plan)} FROM {rows})", count, key)
    return f"{_hash(plan)} IN (SELECT hash({', '.join(each.form(f'v{i}') for i, each in enumerate(key))}) FROM {known})"


def _keys(plan: Plan) -> str:
    return aliased(list(map(plan.value, plan.key)), "k")


def _hash(plan: Plan) -> str:
    return f"hash({', '.join(map(plan.form, plan.key))})"


def _digests(plan: Plan) -> str:
    """k for the key, and w for the whole row. A unique key with a NULL in it says nothing, so the row stands for it."""
    key, whole = (
        f"md5_number(to_json([{', '.join(map(plan.form, names))}])::VARCHAR)" for names in (plan.key, plan.sources)
    )
    if plan.key_is_unique:
        key = f"CASE WHEN {' OR '.join(f'{plan.value(name)} IS NULL' for name in plan.key)} THEN {whole} ELSE {key} END"
    return f"{key} AS k, {whole} AS w"

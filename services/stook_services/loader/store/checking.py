"""Sets what a generation holds against the record."""

import shutil
from pathlib import Path

import pyoxigraph as ox

from stook.proto.v1.loader_pb2 import VerifyResponse
from stook.quads.terms import statement
from stook.tables.engine import Engine, lines, text
from stook_services.loader.net_change import NetChange

_EXAMPLES = 10


def compare(generation: Path, apart: str | None, everything: NetChange, engine: Engine) -> VerifyResponse:
    ox.Store.read_only(str(generation)).dump(dump := engine.new_file(), ox.RdfFormat.N_QUADS)
    found = _table(dump, engine)
    recorded, checked = engine.table(f"SELECT DISTINCT {statement()} AS line FROM {everything.added_rows}")
    odd = f"(FROM {recorded} ANTI JOIN {found} USING (line))"
    named, _ = engine.table(f"FROM {recorded} SEMI JOIN {found} USING (line) UNION FROM {_as_stored(odd, engine)}")
    triples = rf"SELECT regexp_replace(line, ' \S+ \.$', ' .') AS line FROM {named}"
    expected = f"(FROM {named} UNION ALL ({triples} EXCEPT {triples} WHERE ends_with(line, {text(f' <{apart}> .')})))"
    result = VerifyResponse(checked=checked)
    missing, result.missing = engine.table(f"FROM {expected} ANTI JOIN {found} USING (line)")
    lingering, result.lingering = engine.table(f"FROM {found} ANTI JOIN {expected} USING (line)")
    for examples, table in ((result.missing_examples, missing), (result.lingering_examples, lingering)):
        examples.extend(line for [line] in engine.rows(f"FROM {table} ORDER BY line LIMIT {_EXAMPLES}"))
    return result


def _as_stored(statements: str, engine: Engine) -> str:
    """Oxigraph spells some literals in its own way, which only it knows exactly."""
    engine.write_lines(f"FROM {statements}", folder := engine.new_file(), split_at=4 << 20)
    with (spelled := engine.new_file()).open("wb") as output:
        for file in folder.iterdir():
            store = ox.Store()
            store.extend(ox.parse(path=file, format=ox.RdfFormat.N_QUADS, lenient=True))
            store.dump(output, ox.RdfFormat.N_QUADS)
    shutil.rmtree(folder)
    return _table(spelled, engine)


def _table(file: Path, engine: Engine) -> str:
    with file.open("rb") as content:
        longest = max(map(len, content), default=0)
    return engine.table(f"FROM {lines(file, longest)}" if longest else "SELECT '' AS line WHERE false")[0]

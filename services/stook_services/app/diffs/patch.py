"""RDF Patch: https://afs.github.io/rdf-patch/"""

from stook.quads.terms import statement
from stook.tables.engine import Engine
from stook_services.app import Destination
from stook_services.app.delivery import delivering


def write_patch(compared: str, destination: Destination, engine: Engine) -> None:
    lines = f"""SELECT 0 AS place, 'TX .' AS line UNION ALL SELECT 3, 'TC .' UNION ALL
        SELECT 1 + after::INT, if(after, 'A ', 'D ') || {statement()} FROM {compared} WHERE before <> after"""
    with delivering(destination, engine.scratch) as path:
        engine.write_lines(f"SELECT line FROM ({lines}) ORDER BY place, line", path)

"""Works out the query for a table, and the key and relations of its rows."""

import re
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from stook.plugin import InputError, tables
from stook_plugins.fetchers.exports import Export, Request

_OF_DECLARATIONS = {
    sa.Boolean: "boolean", sa.Date: "date", sa.Time: "time", sa.DateTime: "dateTime", sa.NUMERIC: "decimal",
    sa.DECIMAL: "decimal",
}  # fmt: skip
_NAME_PART = r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([^."`\[]+)'


def planned(db: sa.Connection, request: Request) -> tuple[str, list[str], Export]:
    """The query, which asks for no needless column; the types that only declarations show; and the rows' shape."""
    if request.query and not (request.as_records or request.where):
        return request.query, [], Export()
    if request.query:
        rows = f"({request.query}\n) q"
        header = _header(db, rows)
        columns, shape = _chosen(header, request, [], {})
        declared = []
    else:
        *above, name = _names(db, request.table)
        rows, schema = ".".join(_quoted(db, each) for each in (*above, name)), ".".join(above) or None
        header, inspector = _header(db, rows), sa.inspect(db)
        primary, foreign = [], {}
        if request.as_records:
            primary = inspector.get_pk_constraint(name, schema)["constrained_columns"]
            keys = inspector.get_foreign_keys(name, schema)
            foreign = {column: each["referred_table"] for each in keys for column in each["constrained_columns"]}
        columns, shape = _chosen(header, request, primary, foreign)
        declared = [] if db.dialect.name == "postgresql" else _declared(inspector, name, schema, columns)
    conditions = " AND ".join(f"({each}\n)" for each in request.where)
    listed = ", ".join(_quoted(db, each) for each in columns)
    return f"SELECT {listed} FROM {rows}{conditions and f' WHERE {conditions}'}", declared, shape


def without_rows(query: str) -> str:
    return f"SELECT * FROM ({query}\n) q WHERE 1 = 0"


def _chosen(
    header: list[str], request: Request, primary: Sequence[str], foreign: Mapping[str, str]
) -> tuple[list[str], Export]:
    def found(columns: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(header[tables.position(header, each)] for each in columns))

    if not request.as_records:
        return found(request.columns) or (header if request.query else header[:1]), Export()
    relations = {found([column])[0]: table for column, table in (request.relations or foreign).items()}
    fields = found(request.columns) or [each for each in header if each not in relations]
    key = found(request.key or primary)
    return found([*fields, *relations, *key]), Export((), key, fields, relations)


def _header(db: sa.Connection, rows: str) -> list[str]:
    query = f"SELECT * FROM {rows} WHERE 1 = 0"
    if db.dialect.driver != "psycopg":
        return list(db.exec_driver_sql(query).keys())
    driver = db.connection.driver_connection
    assert driver is not None
    return [column.name for column in driver.execute(query, prepare=True).description]  # one statement, and no more


def _names(db: sa.Connection, table: str) -> list[str]:
    """The parts of a table's name, as the database has them. Without quotes, any letter case will do."""
    parts = [("".join(each).replace('""', '"'), not each[3]) for each in re.findall(_NAME_PART, table)]
    if not parts:
        raise InputError("This is not the name of a table.")
    inspector, names = sa.inspect(db), [name for name, _ in parts]
    if db.dialect.name == "sqlite":  # it finds any spelling, but describes only the declared one
        parts = [(name, False) for name in names]
    elif inspector.has_table(names[-1], ".".join(names[:-1]) or None):
        return names
    fold = str.upper if db.dialect.requires_name_normalize else str.lower
    *above, last = (name if is_quoted else fold(name) for name, is_quoted in parts)
    schema = ".".join(above) or None
    if not parts[-1][1] and (not schema or inspector.has_schema(schema)):
        known = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        alike = [each for each in known if fold(each) == last]
        last = alike[0] if len(alike) == 1 else last
    return [*above, last]


def _quoted(db: sa.Connection, name: str) -> str:
    """SQLAlchemy doubles each % for a driver that fills in parameters, and none are filled in here."""
    quoted = db.dialect.identifier_preparer.quote_identifier(name)
    return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted


def _declared(inspector: sa.Inspector, name: str, schema: str | None, columns: list[str]) -> list[str]:
    declared = {each["name"]: each["type"] for each in inspector.get_columns(name, schema)}
    return [
        next((xsd for kind, xsd in _OF_DECLARATIONS.items() if isinstance(declared.get(each), kind)), "")
        for each in columns
    ]

"""Sources, runs, tasks and their outbox, marks, versions, documents, errors, decisions, ontologies and choices."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "sources",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("state", sa.LargeBinary, nullable=False),
        sa.Column("held_run", sa.BigInteger),
    )
    op.create_table(
        "runs",
        sa.Column("id", Id, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("errors", sa.BigInteger, nullable=False),
        sa.Column("started", sa.DateTime, nullable=False),
        sa.Column("finished", sa.DateTime),
        sa.Column("stage", sa.Integer, nullable=False),
        sa.Column("unreported", sa.Boolean, nullable=False),
        sa.Index("runs_to_report", "unreported", "finished"),
        sa.Index("runs_by_source", "source", "id"),
        sa.Index("runs_by_status", "status"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tasks",
        sa.Column("run", sa.BigInteger, primary_key=True),
        sa.Column("stage", sa.Integer, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("result", sa.LargeBinary),
    )
    op.create_table(
        "outbox",
        sa.Column("run", sa.BigInteger, primary_key=True),
        sa.Column("stage", sa.Integer, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
    )
    op.create_table(
        "marks",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("mark", sa.Text, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("sequence", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("run", sa.BigInteger, nullable=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
        sa.Column("change_set", sa.Text, nullable=False),
        sa.Column("added", sa.BigInteger, nullable=False),
        sa.Column("removed", sa.BigInteger, nullable=False),
        sa.Column("quads", sa.BigInteger, nullable=False),
        sa.Column("committed", sa.DateTime, nullable=False),
        sa.Index("versions_by_source", "source", "number", unique=True),
    )
    op.create_table(
        "documents",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("since", sa.BigInteger, primary_key=True),
        sa.Column("until", sa.BigInteger),
        sa.Column("entry", sa.LargeBinary, nullable=False),
        sa.Index("documents_by_end", "source", "until", "key"),
    )
    op.create_table(
        "errors",
        sa.Column("id", Id, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("run", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Integer, nullable=False),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("problem", sa.LargeBinary, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("dismissed", sa.DateTime),
        sa.Index("errors_by_source", "source", "kind", "dismissed"),
        sa.Index("errors_by_place", "place", "source"),
        sa.Index("errors_by_run", "run"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "writes",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("write", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "targets",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("state", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "decisions",
        sa.Column("id", Id, primary_key=True),
        sa.Column("incoming", sa.Text, nullable=False),
        sa.Column("known", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("decided", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "ontologies",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("acronym", sa.Text, primary_key=True),
        sa.Column("state", sa.LargeBinary, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
    )
    op.create_table(
        "choices",
        sa.Column("id", Id, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("followed", sa.Boolean, nullable=False),
        sa.Column("decided", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )

"""Joins as SQL."""

from stook.plugin import Context, InputError
from stook_plugins.formats.rml.compiling.calls import Functions
from stook_plugins.formats.rml.compiling.term_sql import Term, Terms
from stook_plugins.formats.rml.expressions import Call, Choice, Expression, Reference, operands, side, without_sides
from stook_plugins.formats.rml.model import Join
from stook_plugins.formats.rml.sources.forms import SqlForm
from stook_plugins.formats.rml.terms import TermMap
from stook_plugins.formats.rml.value import Value, spread

MAX_PAIRS = 100_000_000


class Joiner:
    def __init__(self, join: Join, child: Terms, parent: Terms, ctx: Context) -> None:
        self.child, self.parent = child, parent
        self._join = join
        self._ctx = ctx
        self._own = [_key(child, own, parent, theirs, f"j{i}") for i, (own, theirs) in enumerate(join.on)]
        self._theirs = [_key(parent, theirs, child, own, f"j{i}") for i, (own, theirs) in enumerate(join.on)]
        self._carried: dict[str, str] = {}  # what the tests need of the parent's record
        self._tests = [self._value(test).is_true for test in join.tests]

    @property
    def is_plain(self) -> bool:
        """Whether a record meets each of the other side's subjects at most once."""
        return not (self._carried or any(key.lists for key in self._own))

    def joined(self, rows: str, parent_rows: str) -> str:
        """The child's rows, each with a parent's subject as ``target``, which ``m`` of the parent's rows give."""
        subject = self.parent.term(self._join.subject, "s")
        lists = [*subject.lists, *(clause for key in self._theirs for clause in key.lists)]
        kept = [f"{key.text} AS k{i}, " for i, key in enumerate(self._theirs)]
        kept += [f"{value} AS {name}, " for value, name in self._carried.items()]
        targets = f"""SELECT {"".join(kept)}{subject.sql} AS target, sum(n)::BIGINT AS m
            FROM {spread(parent_rows, lists)} GROUP BY ALL"""
        condition = " AND ".join([f"{key.text} = k{i}" for i, key in enumerate(self._own)] + self._tests)
        rows = spread(rows, [clause for key in self._own for clause in key.lists])
        return f"(FROM {rows} JOIN ({targets}) ON {condition or 'true'})"

    def unmatched(self, rows: str, *, loosely: bool = False) -> str:
        """The query that counts the rows that have the keys, but find no partner: even, if ``loosely``, by a
        collation that ignores letter case, accents and spaces at the end.
        """
        fold = "lower(strip_accents(rtrim({})))" if loosely else "{}"
        keys = [f"k{i}" for i in range(len(self._own))]
        own, theirs = (
            f"SELECT {', '.join(f'{fold.format(key.text)} AS k{i}' for i, key in enumerate(each))}, n "
            f"FROM {spread(relation, [clause for key in each for clause in key.lists])}"
            for each, relation in ((self._own, rows), (self._theirs, self.parent.rows.present))
        )
        return f"""SELECT coalesce(sum(n), 0) FROM ({own}) ANTI JOIN ({theirs}) USING ({", ".join(keys)})
            WHERE {" AND ".join(f"{each} IS NOT NULL" for each in keys)}"""

    def check_size(self) -> None:
        if self._join.on:
            return
        sides = self.child.rows, self.parent.rows
        own, theirs = (self._ctx.engine.row(f"SELECT count(*) FROM {each.present}")[0] for each in sides)
        what = f"its link to {sides[1].document.key} has no condition of equality"
        if own * theirs > MAX_PAIRS:
            raise InputError(
                f"As {what}, {own:,} by {theirs:,} records would be paired, past the limit of {MAX_PAIRS:,}. Add one.",
                file=sides[0].document.key,
            )
        if not self._join.is_conditional and min(own, theirs) > 1:
            self._ctx.warn(f"{sides[0].document.key}: {what}, so every record is linked to all {theirs:,}.")

    def _value(self, expression: Expression) -> Value:
        if side(expression) == "parent":
            value = self.parent.rows.columns.value(without_sides(expression))
            return Value(self._carried.setdefault(value.sql, f"p{len(self._carried)}"), value.many)
        if side(expression) != "both":
            return self.child.rows.columns.value(expression)
        assert isinstance(expression, Call | Choice)
        return Functions(self._ctx).apply(expression, list(map(self._value, operands(expression))))


def _key(terms: Terms, value: Expression, other_terms: Terms, other: Expression, role: str) -> Term:
    """Two columns of a database are compared as it would compare them, and all else as text."""
    key = terms.text(TermMap("blank", value), role)
    if isinstance(value, Reference) and isinstance(other, Reference):
        form, other_form = terms.rows.form(value.path), other_terms.rows.form(other.path)
        if isinstance(form, SqlForm) and isinstance(other_form, SqlForm):
            return key._replace(text=form.join_key(key.text, terms.rows.columns.value(value), other_form))
    return key

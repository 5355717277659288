"""Questions to other sources' layers, and their answers, as the rows of a layer.

A row is one question of one document. ``graph`` says what is wanted, ``subject`` of which term, and ``predicate``
by which. ``object`` has the answers, a line each, and is empty for a miss.
"""

from stook.quads.triples import Triples, among
from stook.tables.engine import text, union_all

OBJECTS, SUBJECTS, PAIRS = "objects", "subjects", "pairs"
_SIDES = {OBJECTS: ("subject", "object"), SUBJECTS: ("object", "subject")}
QUESTION = "graph, subject, predicate"


def answered(questions: str, triples: Triples) -> str:
    """The present answer to each question in a table. For all pairs of a predicate, it is a digest."""
    found = []
    for wanted, predicates in triples.engine.rows(
        f"SELECT graph, list(DISTINCT predicate) FROM {questions} GROUP BY 1"
    ):
        condition = among("predicate", predicates)
        if wanted == PAIRS:
            given, answers = "''", "bit_xor(md5_number(subject || ' ' || object))::VARCHAR"
        else:
            given, other = _SIDES[wanted]
            condition += f" AND {given} IN (SELECT subject FROM {questions})"
            answers = f"string_agg({other}, chr(10) ORDER BY {other})"
        found.append(
            f"""SELECT {text(wanted)} AS graph, {given} AS given, predicate, {answers} AS answers
            FROM {triples.where(condition)} GROUP BY ALL"""
        )
    return f"""(SELECT {QUESTION}, coalesce(answers, '') AS object FROM (SELECT DISTINCT {QUESTION} FROM {questions})
        LEFT JOIN (SELECT * RENAME (given AS subject) FROM ({union_all(found)})) USING ({QUESTION}))"""


def touched(rows: str, triples: Triples) -> str:
    """Those rows whose answers the change in the triples may have a bearing on."""
    change = f"(FROM {triples.unsummed_change} WHERE predicate IN (SELECT predicate FROM {rows}))"
    sides = {wanted: given for wanted, (given, _) in _SIDES.items()} | {PAIRS: "''"}
    changed = f"""SELECT unnest([{", ".join(map(text, sides))}]) AS graph,
        unnest([{", ".join(sides.values())}]) AS subject, predicate FROM {change}"""
    return f"(FROM {rows} SEMI JOIN ({changed}) USING ({QUESTION}))"

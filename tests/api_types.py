"""What a user's type checker sees. mypy checks this file in ``make lint``; it is never run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, assert_type

import polars
import rdflib

import stook
from stook.annotation.options import Mention
from stook.reports import DiffReport, LinkReport, SyncReport
from stook.results import Answer, Links, Row

assert_type(stook.open(Path("campus")), stook.Stook)
with stook.open("https://stook.example.edu", token="...") as project:
    assert_type(project, stook.Stook)
    assert_type(project.sync("hr", force=True).raise_for_status(), SyncReport)
    assert_type(project.sync(["hr", "papers"]), SyncReport)
    assert_type(project.diff("hr"), DiffReport)
    answer = assert_type(project.query("ASK {}"), Answer)
    assert_type(iter(answer), Iterator[Row])
    assert_type(answer[0], Row)
    assert_type(answer.rows(), list[dict[str, Any]])
    assert_type(answer.graph(), rdflib.Graph)
    assert_type(project.graph("hr"), rdflib.Graph)
    assert_type(project.annotate("text", ontologies="HP"), list[Mention])
    assert_type(project.annotate(["text"], negation=True), list[list[Mention]])
    assert_type(dict(project.documents("hr", version=1)), dict[str, bytes])
    assert_type(project.link(polars.DataFrame(), "right.csv"), Links)
    assert_type(stook.link([{"id": 1}], Path("right.csv")).report, LinkReport)

    # Strict mode refuses an "ignore" that hides nothing, so each of these mistakes is proved to be found.
    project.synk()  # type: ignore[attr-defined]
    project.annotate("text", negatoin=True)  # type: ignore[call-overload]
    stook.link(1, 2)  # type: ignore[arg-type]
    stook.opne()  # type: ignore[attr-defined]

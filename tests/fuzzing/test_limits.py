"""The cheap cases of ``benchmarks/limits.py``, and the table that states the limits."""

import pytest

from fuzzed import answer
from limit_cases import STATED, UNSTATED
from limits import Trial, fault, laid_out
from support import stook

SIDES = [
    pytest.param(case, size, id=f"{case.name}: {size}")
    for case in STATED + UNSTATED
    for size in (case.below, case.past)
    if case.is_cheap and size
]


@pytest.mark.parametrize(("case", "size"), SIDES)
def test_below_a_limit_it_works_and_past_it_is_refused(case, size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in laid_out(case.job(size), tmp_path):
        if (outcome := answer(stook, *arguments)).code:
            break
    assert not fault(case, size, Trial(outcome.code, outcome.err)), outcome.err[:1000]

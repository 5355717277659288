import pytest

from suites import SERVICES, Suite


@pytest.fixture(autouse=True, params=["embedded", "embedded on shared state", "one process", "distributed"])
def wiring(request, university, tmp_path):
    """Every journey is made in each way of running Stook."""
    if request.param in ("embedded on shared state", "distributed"):
        request.getfixturevalue("shared_state")
    if request.param.startswith("embedded"):
        yield
    elif request.param == "one process":
        with Suite(university, tmp_path):
            yield
    else:
        with Suite(university, tmp_path, SERVICES, **request.getfixturevalue("nats").new_place()):
            yield

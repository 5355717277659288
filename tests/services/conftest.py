import pytest

from suites import SERVICES, Suite


@pytest.fixture
def served(university, tmp_path):
    with Suite(university, tmp_path) as suite:
        yield suite


@pytest.fixture
def distributed(university, shared_state, nats, tmp_path):
    """Makes a suite, with these replicas beside one of each service."""
    return lambda *more, **environment: Suite(
        university, tmp_path, [*SERVICES, *more], **nats.new_place(), **environment
    )

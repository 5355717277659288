import pytest

from browsers import chromium, tab
from pages import Console
from suites import TOKEN, Suite


@pytest.fixture
def console(project):
    with Console(project) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def suite(whole_university, tmp_path):
    with Suite(whole_university, tmp_path) as running:
        yield running


@pytest.fixture
def page(browser, suite):
    with tab(browser, suite.url) as opened:
        opened.goto(f"/?apikey={TOKEN}")
        yield opened

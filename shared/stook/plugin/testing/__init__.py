"""Contract tests for each kind of plugin, and what an author's own tests need. They work with any test runner.

Each ``check_*`` takes the plugin's class or installed name, and raises ``ContractError`` at the first broken promise.
"""

from stook.plugin.testing.bench import ContractError, context, make
from stook.plugin.testing.fetchers import check_fetcher, check_stream, fetch
from stook.plugin.testing.formats import check_format, transform
from stook.plugin.testing.functions import check_function
from stook.plugin.testing.scorers import check_scorer
from stook.plugin.testing.steps import apply, check_step
from stook.plugin.testing.targets import Change, check_target

__all__ = [
    "Change", "ContractError", "apply", "check_fetcher", "check_format", "check_function", "check_scorer", "check_step",
    "check_stream", "check_target", "context", "fetch", "make", "transform",
]  # fmt: skip

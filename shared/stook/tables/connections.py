"""Opens DuckDB. That costs as much as a small command, so an instance that has done little is emptied and kept."""

import os
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

import duckdb

_SETTINGS: dict[str, bool] = {
    "preserve_insertion_order": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
}
_EMPTYING = """SET temp_directory = ''; RESET threads; ATTACH ':memory:' AS aside; USE aside;
    DETACH memory; ATTACH ':memory:' AS memory; USE memory; DETACH aside"""
_LITTLE_CPU_SECONDS = 0.5  # after more, it may hold memory that only closing gives back
_spare: deque[duckdb.DuckDBPyConnection] = deque(maxlen=1)
os.register_at_fork(before=_spare.clear)  # its threads would be missing in the child


class Lease:
    """A connection to an empty instance that nobody else uses."""

    def __init__(self, own: Mapping[str, str]) -> None:
        """``own`` sets ``memory_limit`` and ``temp_directory``, and may set ``threads``."""
        try:
            self._instance = _spare.pop()
        except IndexError:
            self._instance = duckdb.connect(config={**_SETTINGS, **own})
        else:
            for name, value in own.items():
                self._instance.execute(f"SET {name} = {duckdb.ConstantExpression(value)}")
        self._began = time.process_time()
        self.is_reusable = True
        self.connection = self._instance.cursor()
        # After an outer join with an empty side, DuckDB 2.0's statistics take every sum for 0, and filter rows by that.
        self.connection.execute("SET enable_progress_bar = false; SET disabled_optimizers = 'statistics_propagation'")

    def end(self) -> None:
        self.connection.close()
        if self.is_reusable and time.process_time() - self._began < _LITTLE_CPU_SECONDS:
            with suppress(duckdb.Error):  # one that has spilled refuses to give up its folder
                self._instance.execute(_EMPTYING)
                return _spare.append(self._instance)
        return self._instance.close()

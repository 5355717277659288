"""SPARQL on the built-in store."""

import io
import json
from functools import partial
from typing import IO

from stook.errors import SettingsError, UsageError
from stook.project.project import Project
from stook.runs.site import Site
from stook_services.app import Watcher, history
from stook_services.loader.store import sparql


def select(project: Project, site: Site, text: str, watcher: Watcher) -> list[dict[str, str]]:
    written = query(project, site, text, answer := io.BytesIO(), None, watcher)
    results = json.loads(answer.getvalue()).get("results") if written == "json" else None
    if results is None:
        raise UsageError("Only a SELECT query has rows. Use query() for the others.")
    return [{name: term["value"] for name, term in row.items()} for row in results["bindings"]]


def query(project: Project, site: Site, text: str, output: IO[bytes], form: str | None, watcher: Watcher) -> str:
    if not project.settings.store:
        raise SettingsError("This project has 'store: false', so there is nothing to query. Remove that, or export.")
    follower = history.follower(site)
    follower.catch_up(partial(watcher, "updating the store"), wait=False)
    with follower.generations.reading() as generation:
        path = follower.generations.path(generation.name) if generation else None
        try:
            store = sparql.open_store(path)
        except (OSError, RuntimeError) as error:
            raise follower.trouble(error) from error
        return sparql.answer(store, generation.apart if generation else None, text, project.prefixes, output, form)

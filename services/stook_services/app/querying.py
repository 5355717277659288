"""SPARQL on the built-in store."""

from functools import partial
from typing import IO

from stook.errors import SettingsError
from stook.project.project import Project
from stook.runs.site import Site
from stook_services.app import Watcher, history
from stook_services.loader.store import sparql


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

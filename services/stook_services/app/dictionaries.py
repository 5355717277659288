"""Packs mgrep's dictionaries into one archive."""

import tarfile
from collections.abc import Sequence

from stook.runs.site import Site
from stook_services.annotator import mgrep
from stook_services.app import Destination
from stook_services.app.delivery import delivering


def pack(site: Site, acronyms: Sequence[str], output: Destination) -> int:
    library, terms = site.shelf.library(), 0
    with site.engine() as engine, delivering(output, engine.scratch) as path, tarfile.open(path, "w") as archive:
        for name, file, lines in mgrep.write(library.choose(acronyms), engine):
            archive.add(file, name)
            terms += lines * name.startswith("dictionary")
    return terms

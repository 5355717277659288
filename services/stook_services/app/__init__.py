"""The ``Stook`` class: each operation, written once. Commands, routes and pages only parse and print."""

from stook_services.app.facade.annotating import Annotating
from stook_services.app.facade.opened import Content, Destination, Watcher
from stook_services.app.facade.reading import Reading
from stook_services.app.facade.safeguarding import Safeguarding
from stook_services.app.facade.standalone import Standalone

__all__ = ["Content", "Destination", "Stook", "Watcher"]


class Stook(Annotating, Reading, Safeguarding, Standalone):
    """A project, with every operation on it."""

"""One scorer for each kind of field. The kernels are imported at first use, which a sync with nothing to do spares."""

from typing import Any

import stook.plugin as plugin


class _OfKind(plugin.Scorer):
    def score(self, left: Any, right: Any) -> Any:
        return getattr(plugin.likeness.scores, str(self.kind))(left, right)


class Identifier(_OfKind):
    """Equal whatever the spelling, as for an ORCID or a DOI. Two different values forbid a link."""

    kind = "identifier"


class Name(_OfKind):
    """A person's name or a part of one: words in any order, initials, typing errors."""

    kind = "name"


class Text(_OfKind):
    """Free text, such as a title or an affiliation, by the runs of three letters that it shares."""

    kind = "text"


class Date(_OfKind):
    """A date in any usual form, allowing for a missing day, a swapped day and month, or a wrong digit."""

    kind = "date"

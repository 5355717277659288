"""What to say of an entity's change, for whoever shows it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stook.reports import EntityChange, Fact


def changes_of(entity: "EntityChange", owner: "EntityChange | None") -> Iterator[tuple["Fact | None", "Fact | None"]]:
    """Each fact that went or came, as (old, new); both, where one replaced the other.

    What the entity's heading, or a part's own, says already is not said again.
    """
    whole = entity.change in ("added", "removed")
    told = {part.term for part in entity.parts if part.change in ("added", "removed")}
    told |= {owner.term} if owner and whole else set()
    types = sum(fact.name == "type" for fact in entity.added + entity.removed)
    groups: dict[str, tuple[list[Fact], list[Fact]]] = defaultdict(lambda: ([], []))
    for side, facts in enumerate((entity.removed, entity.added)):
        for fact in facts:
            in_heading = (fact.name, fact.text) == ("label", entity.label) or (fact.name, types) == ("type", 1)
            if fact.object not in told and not (whole and in_heading):
                groups[fact.predicate][side].append(fact)
    for removed, added in groups.values():
        if len(removed) == len(added) == 1:
            yield removed[0], added[0]
        else:
            yield from ((fact, None) for fact in removed)
            yield from ((None, fact) for fact in added)


def contrast(old: "Fact", new: "Fact") -> tuple[str, str]:
    """The plainest words that tell two facts apart."""
    if old.text != new.text:
        return old.text, new.text
    if old.object != new.object:
        return old.object, new.object
    return f"{old.text} (in the graph {old.graph})", f"{new.text} (in the graph {new.graph})"

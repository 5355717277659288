"""Checks the record against its hashes, and each target against the record."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

import sqlalchemy as sa
from google.protobuf.message import DecodeError, Message

from stook import reports
from stook.artifacts.store import Artifacts
from stook.errors import StookError, UnavailableError
from stook.project.project import Project
from stook.proto.v1.runs_pb2 import Batch, Entry
from stook.runs import error_queue, ontologies, positions, records
from stook.runs.site import Site
from stook.versions import log
from stook.versions.documents import documents
from stook_services.app import Watcher, publishing
from stook_services.fetcher import journal
from stook_services.loader.targets.drift import drift

_is_artifact: Callable[[str], object] = re.compile(r"[0-9a-f]{64}(\.\w+)?").fullmatch


def verify(project: Project, site: Site, names: Sequence[str], repair: bool, watcher: Watcher) -> reports.VerifyReport:
    plans = list(publishing.plans(project, site, *names))
    with site.catalog.read() as db:
        needed = set(_needed(db, site.artifacts))
    artifacts = sorted(needed | set(filter(_is_artifact, site.artifacts.names())))
    report = reports.VerifyReport(artifacts=len(artifacts), damage=[], targets=[])
    for done, name in enumerate(artifacts):
        watcher("hashing artifacts", done, len(artifacts))
        try:
            site.artifacts.verify(name)
        except UnavailableError:
            raise
        except (StookError, OSError) as error:
            report.damage.append(str(error))
    for name, plan in plans:
        watcher(f"reading {name}", 0, None)
        if isinstance(plan, StookError):
            report.targets.append(reports.Drift(name=name, error=str(plan)))
        elif repair and report.damage:
            report.targets.append(reports.Drift(name=name, error="Nothing is repaired from a damaged record."))
        else:
            report.targets.append(drift(plan, site, repair=repair))
    return report


def _needed(db: sa.Connection, artifacts: Artifacts) -> Iterator[str]:
    """The artifacts that the catalog names, and those that the approval of a held run would take in."""
    versions, sources = log.history(db, None), records.all_sources(db).values()
    yield from (version.change_set for version in versions if version.change_set)
    states: list[Message] = [
        *(version.state for version in versions),
        *(source.state for source in sources),
        *(ontology for _, ontology in ontologies.every(db)),
        *(error.problem.entry for error in error_queue.entries(db)),
    ]
    for held in (records.get_run(db, source.held_run).state for source in sources if source.held_run):
        yield from filter(None, [held.request.recipe, held.fetched.splits, *held.transformed.batches])
        states += [held.loaded, held.matched.matching]
        with suppress(StookError, DecodeError):  # a damaged batch is told of by its name
            states += [each for name in held.transformed.batches for each in artifacts.message(name, Batch).documents]
    yield from _named_in(states)
    for source in sources:
        with suppress(StookError, DecodeError):  # the link before it has named it
            for batch in journal.links(source.state.journal, artifacts):
                yield from _named_in([batch.earlier, batch.documents])
    for target in positions.stored(db).values():
        yield from target.withdrawn
    for entry in db.scalars(sa.select(documents.c.entry)):
        yield from _named_in(Entry.FromString(entry))


def _named_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from [value] if "." in value and _is_artifact(value) else ()  # without a suffix, it may be a mere hash
    elif isinstance(value, Entry):  # its key may be named by a hash too
        yield from filter(None, [value.artifact])
    elif isinstance(value, Mapping):
        yield from _named_in(list(value.values()))
    elif isinstance(value, Message):
        yield from _named_in([content for _, content in value.ListFields()])
    elif isinstance(value, Sequence) and not isinstance(value, bytes):
        for each in value:
            yield from _named_in(each)

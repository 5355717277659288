"""What each stage has stored: for the present, for a version, or for a run that was never committed."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from stook import reports
from stook.artifacts.packs import by_artifact, read_documents
from stook.errors import InputError, StookError, UsageError, suggest
from stook.plugin.documents import Document
from stook.project.project import Project
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.runs import error_queue, outputs, records
from stook.runs.site import Site
from stook.tables.engine import text
from stook.versions import documents, log
from stook_services.app import Content, Destination, exporting, history
from stook_services.app.delivery import delivering

_STAGES = ("fetch", "transform", "match", "load")


@dataclass
class Stored:
    what: str  # how a message names it
    entries: dict[str, pb.Entry]
    layers: dict[str, pb.Layer]  # by stage or step, in the order that they ran
    errors: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_failures(self, problems: Iterable[pb.Problem]) -> None:
        """A document that failed stands in for the one that was accepted, if it arrived at all."""
        for each in problems:
            if each.kind == pb.Problem.KIND_DOCUMENT:
                self.errors[each.document] = each.message
                if each.entry.artifact or each.document not in self.entries:
                    self.entries[each.document] = each.entry


def inspect(
    project: Project,
    site: Site,
    output: Destination,
    source: str,
    stage: str,
    document: str | None,
    run: int | None,
    version: int | None,
    form: str | None,
) -> int:
    stored = _stored(project, site, source, run, version)
    if stage == "fetch":
        if document is None:
            return _write_listing(stored, source, site, output)
        return _write_document(stored, document, site, output)
    if stage not in stored.layers:
        has = ["fetch", *stored.layers]
        advice = f"It has: {', '.join(has)}." if stage in _STAGES else suggest(stage, has)
        raise (StookError if stage in _STAGES else UsageError)(f"{stored.what} has no output of {stage!r}. {advice}")
    rows = layer.rows_of(stored.layers[stage].files, site.artifacts)
    if document is not None:
        rows = f"(FROM {rows} WHERE document = {text(_entry(stored, document).graph or document)})"
    return exporting.write(rows, project, site, output, form)


def contents(project: Project, site: Site, source: str, run: int | None, version: int | None) -> Iterator[Content]:
    entries = _stored(project, site, source, run, version).entries
    arrived = [entry for _, entry in sorted(entries.items()) if entry.artifact]
    return (_content(Document(entry.key, content)) for entry, content in by_artifact(arrived, site.artifacts))


def _stored(project: Project, site: Site, source: str, run: int | None, version: int | None) -> Stored:
    history.require_source(project, site, source)
    if run is not None and version is not None:
        raise UsageError("Name a run or a version, not both.")
    with site.catalog.read() as db:
        if version is not None:
            return _of_version(db, source, version)
        return _of_present(db, site, source) if run is None else _of_run(db, site, source, run)


def _layers(state: pb.SourceState) -> dict[str, pb.Layer]:
    return {"transform": state.transformed, **_matched(state.matching, state.transformed), "load": state.published}


def _matched(matching: pb.Matching, transformed: pb.Layer) -> dict[str, pb.Layer]:
    """A step that is used again is 'qualify-2', and so on."""
    layers, uses = {}, Counter[str]()
    for phase in matching.phases:
        uses[name := phase.step or "link"] += 1
        layers[name if uses[name] == 1 else f"{name}-{uses[name]}"] = phase.layer
    return {**layers, "match": matching.phases[-1].layer if layers else transformed}


def _of_version(db: sa.Connection, source: str, number: int) -> Stored:
    state = log.get(db, source, number).state
    while state.rolled_back_to:
        state = log.get(db, source, state.rolled_back_to).state
    return Stored(f"Version {number} of {source!r}", documents.at(db, source, state.revision), _layers(state))


def _of_present(db: sa.Connection, site: Site, source: str) -> Stored:
    state, last = records.get_source(db, source).state, records.last_fetch(db, source)
    if not state.version:
        if last is None:
            raise StookError(f"Nothing of {source!r} has been fetched yet. Run 'stook sync {source}'.")
        return _of_run(db, site, source, last.id)
    stored = Stored(f"The source {source!r}", documents.at(db, source, state.revision), _layers(state))
    stored.add_failures(each.problem for each in error_queue.entries(db, source))
    if last and last.status in ("held", "failed", "discarded"):
        stored.notes.append(
            f"The last fetch is that of run {last.id} ({last.status}). Inspect it with --run {last.id}."
        )
    return stored


def _of_run(db: sa.Connection, site: Site, source: str, number: int) -> Stored:
    run = records.run_of(db, number, source)
    if run is None:
        raise UsageError(f"The source {source!r} has no run {number}. 'stook log {source}' lists them.")
    state, what = run.state, f"Run {number} of {source!r} ({run.status})"
    if not (state.HasField("fetched") or state.HasField("loaded")):
        raise StookError(f"{what} has stored nothing. {run.message}".strip())
    if state.request.rollback_to:
        return _of_version(db, source, state.request.rollback_to)
    records.require_whole(run)
    if not state.HasField("base"):
        state.base.CopyFrom(_state_after(db, run))
    stored = Stored(what, {} if state.request.retire else documents.at(db, source, state.base.revision), {})
    failures = outputs.failures(state)
    for name in (state.fetched.naming and state.transformed.batches) or state.fetched.batches:
        batch = site.artifacts.message(name, pb.Batch)
        for key in [*batch.deleted, *(() if failures else batch.absent)]:
            stored.entries.pop(key, None)
        stored.entries |= {entry.key: entry for entry in batch.documents}
    stored.add_failures(failures)
    if state.HasField("transformed") or not state.fetched.batches:
        stored.layers["transform"] = transformed = outputs.transformed_layer(state)
        if state.HasField("matched"):
            stored.layers |= _matched(state.matched.matching, transformed)
        elif run.stage < pb.STAGE_MATCH or run.stage == pb.STAGE_INDEX:  # there was nothing new to match
            stored.layers = _layers(state.base)
    if state.HasField("loaded"):
        stored.layers["load"] = state.loaded.published
    stored.notes += filter(None, [run.message])
    return stored


def _state_after(db: sa.Connection, run: records.Run) -> pb.SourceState:
    """A run that changed nothing keeps no state of its own. The next one that did began with the same."""
    runs = records.runs.c
    later = sa.select(runs.state).where(runs.source == run.source, runs.id > run.id).order_by(runs.id)
    with db.execute(later) as rows:
        bases = (state.base for [row] in rows if (state := pb.RunState.FromString(row)).HasField("base"))
        found = next(bases, None)
    return records.get_source(db, run.source).state if found is None else found


def _entry(stored: Stored, key: str) -> pb.Entry:
    """A document that names its graph is found by that too."""
    if key not in stored.entries and (named := outputs.last_for_each_graph(stored.entries.values()).get(key)):
        return named
    if key not in stored.entries:
        raise UsageError(f"{stored.what} has no document {key!r}. {suggest(key, sorted(stored.entries)[:2000])}")
    return stored.entries[key]


def _write_listing(stored: Stored, source: str, site: Site, output: Destination) -> int:
    listed = [
        reports.StoredDocument(
            key=key, graph=entry.graph or None, size=entry.size, hash=entry.hash, error=stored.errors.get(key)
        )
        for key, entry in sorted(stored.entries.items())
    ]
    report = reports.StoredReport(source=source, stages=["fetch", *stored.layers], documents=listed, notes=stored.notes)
    with site.engine() as engine, delivering(output, engine.scratch) as path:
        path.write_bytes(report.model_dump_json(indent=2).encode() + b"\n")
    return len(listed)


def _write_document(stored: Stored, key: str, site: Site, output: Destination) -> int:
    entry = _entry(stored, key)
    if not entry.artifact:
        raise StookError(f"It never arrived, so nothing is stored: {stored.errors[key]}", file=key)
    with site.engine() as engine, delivering(output, engine.scratch) as path:
        _copy(read_documents([entry], site.artifacts, engine)[0], path)
    return 1


def _copy(document: Document, path: Path) -> None:
    try:
        with document.open() as content, path.open("wb") as copy:
            shutil.copyfileobj(content, copy)
    except InputError:  # it cannot be decompressed, which may be just why it is asked for
        path.write_bytes(_as_stored(document))


def _content(document: Document) -> Content:
    try:
        return Content(document.key, document.read())
    except InputError:
        return Content(document.key, _as_stored(document))


def _as_stored(document: Document) -> bytes:
    return document.content if isinstance(document.content, bytes) else document.content.read_bytes()

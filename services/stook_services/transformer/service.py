"""The transform stage."""

import json
from functools import partial

from stook.artifacts.packs import are_alike, read_documents
from stook.plugin.documents import Document
from stook.project.recipe import Toolset
from stook.proto.v1 import runs_pb2 as pb
from stook.quads import layer
from stook.quads.terms import COLUMNS
from stook.runs.outputs import has_new_answers, is_current
from stook.runs.site import Progress, Site
from stook.tables.engine import Engine
from stook_services.transformer.asking import Asking
from stook_services.transformer.output import Output


class TransformerService:
    def __init__(self, site: Site) -> None:
        self._site = site

    def transform(self, task: pb.Task, progress: Progress | None = None) -> pb.Transformed:
        site, state = self._site, task.state
        batch_name = state.fetched.batches[task.id.part]
        batch = site.artifacts.message(batch_name, pb.Batch)
        recipe = site.artifacts.message(state.request.recipe, pb.Recipe)
        tools = Toolset(recipe, site.plugins, fetches=False)
        tools.check_versions()
        with site.engine() as engine, tools.context(task.source, engine, on_progress=progress) as ctx:
            if tools.naming:
                from stook_services.transformer import replacing

                return replacing.transform(task, batch, recipe, tools, site, ctx)
            documents = self._documents(batch, state, engine)
            if documents and documents[0].previous:
                ctx.memo = json.loads(state.base.memo or "{}")
            accepted = partial(layer.rows_of, state.base.transformed.files, site.artifacts)
            asking = Asking(state, ctx, site.artifacts)
            asking.answer(document.key for document in documents)
            output = Output(tools.format, documents, ctx, tools.verifiers, accepted)
            result = pb.Transformed(problems=output.problems(batch.documents, state.fetched.transform_key))
            if batch.whole and output.failed:
                asking.note(result, [], asking.askers, relative=False)
                return result
            before = {entry.key: entry for entry in batch.previous}
            read = [entry for entry in batch.documents if entry.key not in output.failed]
            replaced = [*batch.deleted, *batch.absent, *(entry.key for entry in read if entry.key in before)]
            asking.note(result, replaced, output.failed, output.relative)
            rows = output.rows()
            if replaced and not batch.whole:
                old = layer.rows_of(state.base.transformed.files, site.artifacts)
                undone = f"SELECT {COLUMNS}, -n FROM {old} WHERE document IN (FROM {engine.strings(replaced)})"
                rows = layer.summed(f"(FROM {rows} UNION ALL {undone})")
            elif output.relative:
                rows = layer.summed(rows)
            result.files.extend(layer.write(f"FROM {rows}", engine, site.artifacts))
        result.replaces = batch.whole and not output.relative
        result.batches.append(batch_name)
        result.changed = bool(batch.deleted or batch.absent) or not all(
            is_current(before.get(entry.key), entry, state) for entry in read
        )
        result.changed |= has_new_answers(state, replaced)
        result.excused.extend([*batch.deleted, *sorted(output.retracted)])
        result.memo = json.dumps(ctx.memo) if batch.whole else ""
        result.notes.extend(ctx.notes)
        return result

    def _documents(self, batch: pb.Batch, state: pb.RunState, engine: Engine) -> list[Document]:
        """A set of documents comes with its previous state, if the layer holds just what this recipe made of that."""
        artifacts, request = self._site.artifacts, state.request
        documents = read_documents(batch.documents, artifacts, engine)
        same_set = len(batch.previous) == len(documents) and not (batch.deleted or batch.absent)
        cached = same_set and not request.force and request.from_stage != pb.STAGE_TRANSFORM
        cached = cached and not state.fetched.stale
        if batch.whole and cached and all(is_current(entry, entry, state) for entry in batch.previous):
            pairs = list(zip(documents, batch.documents, batch.previous, strict=True))
            for document, _, _ in pairs:
                document.previous = document
            differing = [(document, old) for document, new, old in pairs if not are_alike(new, old)]
            earlier = read_documents([old for _, old in differing], artifacts, engine)
            for (document, _), previous in zip(differing, earlier, strict=True):
                document.previous = previous
        return documents

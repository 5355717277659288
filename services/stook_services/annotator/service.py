"""The index stage."""

import logging

from stook import arrays
from stook.artifacts.store import key_of
from stook.errors import StookError, UnavailableError
from stook.ontologies.index import Index
from stook.proto.v1 import ontologies_pb2 as pb
from stook.proto.v1.runs_pb2 import Indexed, Problem, SourceState, Task
from stook.quads import layer
from stook.runs import indexing, ontologies
from stook.runs.site import Site
from stook.tables.engine import fingerprint, text
from stook_services.annotator import vocabulary as v

logger = logging.getLogger("stook.run")
_RELEASES = ("owl:versionInfo", "owl:versionIRI")


class AnnotatorService:
    def __init__(self, site: Site) -> None:
        self._site = site

    def index(self, task: Task) -> Indexed:
        """What goes wrong with one ontology stops no other."""
        state = task.state.indexing
        job = state.jobs[task.id.part - state.first_part]
        if job.step == pb.INDEX_STEP_SURVEY:
            return Indexed(ontologies=self._survey(task.source, state.source))
        result = Indexed(ontologies=[job.ontology])
        [ontology] = result.ontologies
        acronym = ontology.draft.acronym
        try:
            if job.step == pb.INDEX_STEP_CONCEPTS:
                faults = self._concepts(ontology, state.source)
                result.problems.extend(ontologies.problem(Problem.KIND_VALUE, acronym, *each) for each in faults)
            else:
                self._hierarchy(ontology.draft, state.source.ontology)
        except UnavailableError:
            raise
        except Exception as error:
            if isinstance(error.__cause__, KeyboardInterrupt):
                raise
            logger.debug("Indexing %s failed.", acronym, exc_info=True)
            ontology.failure = str(error) if isinstance(error, StookError) else f"{type(error).__name__}: {error}"
            result.problems.append(ontologies.problem(Problem.KIND_ONTOLOGY, acronym, ontology.failure))
        return result

    def _survey(self, name: str, source: SourceState) -> list[pb.Ontology]:
        """A layer's signed counts add up, so a sum of hashes tells its content without reading it twice."""
        settings, rows = source.ontology, layer.rows_of(source.published.files, self._site.artifacts)
        graph = "graph" if settings.many else "''"
        about = v.among("omv:acronym", "portal:submissionId", "omv:version", *_RELEASES)
        with self._site.engine() as engine:
            triple = fingerprint("subject", "predicate", "object")
            sums = engine.rows(f"SELECT {graph}, sum({triple}::HUGEINT * n) FROM {rows} GROUP BY 1")
            said = engine.rows(
                f"""SELECT {graph}, regexp_extract(predicate, '(\\w+)>', 1), {v.value_of("object")}
                FROM {rows} WHERE predicate IN {about} AND {"subject = graph" if settings.many else "true"}
                GROUP BY ALL HAVING sum(n) > 0 ORDER BY ALL"""
            )
        facts = {(where, what): value for where, what, value in said}
        found = []
        for where, total in sums if settings.many else sums or [("", 0)]:
            if settings.many and (where, "acronym") not in facts:
                continue
            releases = (facts.get((where, what)) for what in ("version", "versionInfo", "versionIRI"))
            submission = facts.get((where, "submissionId"), "")
            draft = pb.Index(
                acronym=facts[where, "acronym"] if settings.many else settings.acronym or name,
                only_mappings=not (settings.many or settings.acronym),
                version=source.version,
                release=next(filter(None, releases), ""),
                submission=int(submission) if submission.isdecimal() else 0,
            )
            found.append(pb.Ontology(graph=where, fingerprint=key_of(total, indexing.key(settings)), draft=draft))
        return found

    def _concepts(self, ontology: pb.Ontology, source: SourceState) -> list[tuple[str, int]]:
        from stook_services.annotator.concepts import Concepts

        artifacts = self._site.artifacts
        rows = layer.rows_of(source.published.files, artifacts)
        if ontology.graph:
            rows = f"(FROM {rows} WHERE graph = {text(ontology.graph)})"
        with self._site.engine() as engine:
            built = Concepts(rows, source.ontology, ontology.draft, engine)
            ontology.draft.concepts = artifacts.put(arrays.save(built.arrays, engine.scratch / "concepts.arrow"))
        return [] if ontology.draft.only_mappings else built.faults

    def _hierarchy(self, draft: pb.Index, settings: pb.OntologySettings) -> None:
        from stook_services.annotator import dictionary

        artifacts = self._site.artifacts
        built = dictionary.build(Index(draft, artifacts), settings.roots, self._site.memory)
        with artifacts.scratch.folder() as scratch:
            draft.dictionary = artifacts.put(arrays.save(built, scratch / "dictionary.arrow"))
        draft.ancestor_count = len(built["ancestors"])

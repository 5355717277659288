"""The operations of the Reconciliation API."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal

import stook
from stook.errors import UsageError
from stook.project.prefixes import PREFIXES, expand
from stook.project.project import Project
from stook_services.app.indexes.cache import Cache
from stook_services.app.reconciling import extending, shapes, suggesting, verdicts
from stook_services.app.reconciling.directory import THING
from stook_services.app.reconciling.finder import Question, Scope
from stook_services.app.reconciling.properties import Property, Vocabulary
from stook_services.app.reconciling.shelf import MOST_INDEXES, Shelf

_BATCH_SIZE = MOST_INDEXES  # so that a client which heeds it cannot ask for too many


class Reconciler:
    def __init__(self, project: Callable[[], Project], cache: Cache) -> None:
        self._project = project
        self._cache = cache
        self._shelf = Shelf(cache.site)

    def manifest(self) -> dict[str, Any]:
        """Without the addresses, which only the gateway knows. It reads no data: OpenRefine waits five seconds."""
        base = self._project().base
        return {
            "versions": ["0.1", "0.2"],
            "name": f"Stook: {base}",
            "serviceVersion": stook.__version__,
            "identifierSpace": base,
            "schemaSpace": PREFIXES["rdfs"],
            "view": {"url": "{{id}}"},
            "defaultTypes": [{"id": THING, "name": "anything"}],
            "batchSize": _BATCH_SIZE,
        }

    def reconcile(self, batch: shapes.Batch) -> dict[str, shapes.Candidates]:
        """Each query's candidates, with the best first."""
        vocabulary = Vocabulary(self._project())
        by_scope: dict[Scope, dict[str, tuple[Question, list[str]]]] = defaultdict(dict)
        for key, query in batch.root.items():
            scope, question, pids = _understood(query, vocabulary)
            by_scope[scope][key] = question, pids
        if len(by_scope) > MOST_INDEXES:
            raise UsageError(
                f"The batch is past the limit of {MOST_INDEXES} combinations of types and properties. Divide it."
            )
        directory, answers = self._shelf.directory(), {}
        for scope, asked in by_scope.items():
            finder = self._shelf.finder(directory, scope)
            all_found = finder.find([question for question, _ in asked.values()])
            for (key, (question, pids)), found in zip(asked.items(), all_found, strict=True):
                limit = batch.root[key].limit
                itself = directory.number_of(expand(question.name, vocabulary.prefixes))
                if itself is not None and not pids and itself in finder.members:
                    answers[key] = [verdicts.candidate(itself, 1, True, {}, directory)][:limit]
                else:
                    answers[key] = verdicts.ranked(found, pids, limit, directory)
        return {key: shapes.Candidates(result=answers[key]) for key in batch.root}

    def suggest(self, what: Literal["entity", "type", "property"], search: shapes.Search) -> shapes.Suggestions:
        asked = search, self._shelf.directory(), Vocabulary(self._project())
        if what == "entity":
            return shapes.Suggestions(result=suggesting.entities(*asked, self._cache))
        return shapes.Suggestions(result=(suggesting.types if what == "type" else suggesting.properties)(*asked))

    def propose(self, request: shapes.ProposalRequest) -> shapes.Proposal:
        return suggesting.proposal(request, self._shelf.directory(), Vocabulary(self._project()))

    def extend(self, request: shapes.Extension) -> shapes.Extended:
        return extending.extend(request, self._shelf.directory(), Vocabulary(self._project()))


def _understood(query: shapes.Query, vocabulary: Vocabulary) -> tuple[Scope, Question, list[str]]:
    """With the client's name for each property of the scope."""
    values: dict[Property, list[shapes.Value]] = defaultdict(list)
    pids = {}
    for condition in query.properties:
        meant = vocabulary.property(condition.pid)
        pids[meant] = condition.pid
        for value in condition.v:
            values[meant].append(value.model_copy(update={"id": expand(value.id, vocabulary.prefixes)}))
    properties = tuple(sorted(values, key=repr))
    classes = [vocabulary.type(each) for each in query.type]
    sets = [[each] for each in classes] if query.type_strict == "all" else [classes]
    scope = Scope(frozenset(frozenset(each) for each in sets if each), properties)
    question = Question((query.query or "").strip(), [values[each] for each in properties])
    return scope, question, [pids[each] for each in properties]

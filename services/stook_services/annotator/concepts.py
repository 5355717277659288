"""The concepts step: from an ontology's quads to its concepts, terms, direct relations and mappings."""

from typing import Any

import numpy as np

from stook import arrays
from stook.ontologies import semantic_types
from stook.ontologies.index import EXACT, LABEL
from stook.proto.v1 import ontologies_pb2 as pb
from stook.tables.engine import Engine, choice, text
from stook_services.annotator import vocabulary as v

_MOST_REPORTED = 100


class Concepts:
    """``arrays`` is the artifact's content, and ``faults`` the lesser errors, each with how many it stands for."""

    def __init__(self, rows: str, settings: pb.OntologySettings, index: pb.Index, engine: Engine) -> None:
        """Fills in the counts of ``index``."""
        self.arrays: dict[str, Any] = {}
        self.faults: list[tuple[str, int]] = []
        self._engine = engine
        names = ", ".join(f"({v.term(name)}, {text(name)})" for name in v.ALL)
        classes = f"says = 'rdf:type' AND object IN {v.among(*v.CLASSES)}"
        self._facts, _ = engine.table(
            f"""SELECT if(starts_with(subject, '<'), subject[2:-2], subject) AS iri, says,
                if(starts_with(object, '_'), object, {v.value_of("object")}) AS value, {classes} AS is_class,
                starts_with(object, '"') AS is_text, if(ends_with(object, '"') OR ends_with(object, '>'), '',
                    regexp_extract(object, '"@([a-z]+)[^"]*$', 1)) AS language
            FROM (SELECT subject, says, object FROM {rows} JOIN (VALUES {names}) AS _(predicate, says) USING (predicate)
                GROUP BY ALL HAVING sum(n) > 0)"""
        )
        self._concepts, self._count = engine.table(self._numbered(index.acronym, settings))
        terms = self._terms(settings.language)
        index.term_count = self._ragged(
            "terms",
            f"""SELECT concept, text AS terms, scope::TINYINT AS term_scopes, concept AS term_concepts
            FROM {terms} WHERE NOT obsolete""",
            "scope, text",
        )
        self._describe(terms, settings.language)
        self._name()
        index.relation_count = self._relate()
        self._type()
        index.mapping_count = self._map()
        index.concept_count = self._count - int(self.arrays["obsolete"].to_numpy().sum())

    def _saying(self, *names: str) -> str:
        return f"(FROM {self._facts} WHERE says IN ({', '.join(map(text, names))}))"

    def _numbered(self, acronym: str, settings: pb.OntologySettings) -> str:
        """A CURIE is the OBO id; or under a prefix of the project; or, in the main namespace, under the acronym."""
        by_length = sorted(settings.prefixes.items(), key=lambda each: (-len(each[1]), each[0]))
        prefixed = "".join(
            f"WHEN starts_with(iri, {text(start)}) THEN {text(prefix + ':')} || iri[{len(start) + 1}:] "
            for prefix, start in by_length
        )
        return rf"""WITH found AS (
                SELECT iri, bool_or(says = 'owl:deprecated' AND lower(value) IN ('true', '1')) AS obsolete,
                    min(value) FILTER (says = 'oboInOwl:id' AND regexp_full_match(value, '[^:\s]+:[^/\s]\S*')) AS id
                FROM {self._facts} WHERE NOT starts_with(iri, '_:') AND iri <> {v.term("owl:Thing")}[2:-2] GROUP BY iri
                HAVING bool_or(is_class OR says IN {(*v.PARENTS, "skos:narrower")})
                    OR (bool_or(says = 'skos:prefLabel') AND NOT bool_or(says = 'rdf:type'))),
            named AS (SELECT *, coalesce(id, {v.obo_curie("iri")}) AS known,
                if(known IS NULL, regexp_extract(iri, '^.*[/#:]'), NULL) AS space FROM found),
            main AS (SELECT space FROM named GROUP BY space ORDER BY count(*) DESC, space LIMIT 1)
            SELECT (row_number() OVER (ORDER BY iri) - 1)::INT AS concept, iri, obsolete,
                CASE WHEN known IS NOT NULL THEN known {prefixed}
                    WHEN space = (FROM main) THEN {text(acronym + ":")} || iri[length(space) + 1:] ELSE iri END AS curie
            FROM named"""

    def _terms(self, language: str) -> str:
        """A concept without a label has none. Of several labels, the others are synonyms."""
        forms = f"(SELECT iri AS node, value, language FROM {self._saying('xl:literalForm')})"
        return self._engine.table(
            f"""WITH written AS (
                SELECT iri, says, trim(if(is_text, f.value, x.value)) AS text,
                    if(is_text, f.language, x.language) IN ('', {text(language)}) AS is_wanted
                FROM {self._saying(*v.LABELS, *v.SYNONYMS)} AS f LEFT JOIN {forms} AS x ON x.node = f.value
                WHERE text <> ''),
            labels AS (
                SELECT iri, min((NOT is_wanted, {choice("says", v.LABELS)}, text))[3] AS label,
                    bool_or(is_wanted) AS has_wanted FROM written WHERE says IN {tuple(v.LABELS)} GROUP BY iri)
            SELECT concept, obsolete, text,
                min(if(text = label, {LABEL}, {choice("says", v.SYNONYMS, str(EXACT))})) AS scope
            FROM written JOIN labels USING (iri) JOIN {self._concepts} USING (iri)
            WHERE is_wanted OR NOT has_wanted GROUP BY ALL"""
        )[0]

    def _describe(self, terms: str, language: str) -> None:
        definitions = f"""SELECT iri, min((language NOT IN ('', {text(language)}), value))[2] AS definition
            FROM {self._saying(*v.DEFINITIONS)} WHERE is_text GROUP BY iri"""
        self._keep(
            f"""SELECT iri AS iris, curie AS curies, text AS labels, definition AS definitions,
                c.obsolete::TINYINT AS obsolete
            FROM {self._concepts} AS c LEFT JOIN (FROM {terms} WHERE scope = {LABEL}) USING (concept)
                LEFT JOIN ({definitions}) USING (iri) ORDER BY concept"""
        )

    def _name(self) -> None:
        known = f"(SELECT DISTINCT unnest([iri, curie]) AS name, concept, obsolete FROM {self._concepts})"
        self._keep(f"SELECT name AS known_names, concept AS known_concepts FROM {known} ORDER BY ALL")
        self._keep(
            f"""WITH former AS (
                SELECT value AS name, concept
                FROM {self._saying("oboInOwl:hasAlternativeId")} JOIN {self._concepts} USING (iri)
                WHERE value NOT IN (SELECT name FROM {known} WHERE NOT obsolete)
                UNION SELECT unnest([iri, old.curie]), new.concept
                FROM {self._saying("obo:IAO_0100001", "dcterms:isReplacedBy")} JOIN {self._concepts} AS old USING (iri)
                    JOIN {known} AS new ON new.name = value WHERE old.obsolete)
            SELECT name AS former_names, concept AS former_concepts FROM former ORDER BY ALL"""
        )

    def _relate(self) -> int:
        links, _ = self._engine.table(
            f"""WITH links AS (SELECT iri AS below, value AS above FROM {self._saying(*v.PARENTS)}
                UNION SELECT value, iri FROM {self._saying("skos:narrower")})
            SELECT coalesce(c.curie, below) AS below, above, c.concept AS child, p.concept AS parent
            FROM links LEFT JOIN {self._concepts} AS c ON c.iri = below LEFT JOIN {self._concepts} AS p ON p.iri = above
            WHERE NOT (starts_with(below, '_:') OR starts_with(above, '_:'))
                AND above NOT IN (below, {v.term("owl:Thing")}[2:-2])"""
        )
        self._report(
            f"""SELECT if(child IS NULL, 'The child ' || below || ' of ' || parent_name,
                    'The parent ' || parent_name || ' of ' || below)
                || ' is not in the ontology. Declare it, or remove the link.'
            FROM (SELECT *, coalesce({v.obo_curie("above")}, above) AS parent_name
                FROM {links} WHERE child + parent IS NULL)""",
            "links to concepts that are not in the ontology",
        )
        whole = f"{links} WHERE child + parent IS NOT NULL"
        self._ragged("children", f"SELECT parent AS concept, child AS children FROM {whole}", "child")
        return self._ragged("parents", f"SELECT child AS concept, parent AS parents FROM {whole}", "parent")

    def _type(self) -> None:
        typed = rf"""(SELECT *, try_cast(regexp_extract(code, '^T(\d\d\d)$', 1) AS SMALLINT) AS types,
                coalesce(types IN {tuple(sorted(semantic_types.KNOWN))}, false) AS is_known
            FROM (SELECT DISTINCT concept, curie, regexp_extract(value, '[^/#:_]*$') AS code
                FROM {self._saying(*v.SEMANTIC_TYPES)} JOIN {self._concepts} USING (iri)))"""
        self._report(
            f"""SELECT 'The semantic type ' || code || ' of ' || curie || ' is unknown. Use a UMLS code such as T047.'
            FROM {typed} WHERE NOT is_known""",
            "unknown semantic types",
        )
        self._ragged("types", f"SELECT concept, types FROM {typed} WHERE is_known", "types")

    def _map(self) -> int:
        """Each side is named by its OBO id if it has one, and each mapping is listed from both sides."""
        forward = {name: text(back if back == "xref" else name.partition(":")[2]) for name, back in v.INVERSES.items()}
        backward = {name: text(back) for name, back in v.INVERSES.items()}
        other = "if(says = 'umls:cui', 'UMLS:' || value, regexp_replace(value, '^UMLS_CUI:', 'UMLS:'))"
        stated, count = self._engine.table(
            f"""SELECT DISTINCT coalesce({v.obo_curie("iri")}, iri) AS ours,
                coalesce({v.obo_curie("other")}, other) AS theirs,
                {choice("says", forward)} AS forth, {choice("says", backward)} AS back
            FROM (SELECT *, {other} AS other FROM {self._saying(*v.INVERSES)})
            WHERE NOT (starts_with(iri, '_:') OR starts_with(value, '_:'))"""
        )
        self._keep(
            f"""SELECT ours AS mapped_from, forth AS mapped_by, theirs AS mapped_to FROM {stated}
            UNION SELECT theirs, back, ours FROM {stated} ORDER BY ALL"""
        )
        return count

    def _keep(self, query: str) -> None:
        table = self._engine.arrow(query)
        self.arrays.update(zip(table.column_names, table.columns, strict=True))

    def _ragged(self, name: str, query: str, order: str) -> int:
        """Keep rows that belong to a ``concept``, with where each concept's begin."""
        self._keep(f"{query} ORDER BY concept, {order}")
        owners = np.asarray(self.arrays.pop("concept"))
        self.arrays[f"{name}_at"] = arrays.offsets(owners, self._count)
        return len(owners)

    def _report(self, messages: str, what: str) -> None:
        rows = self._engine.rows(f"SELECT *, count(*) OVER () FROM ({messages}) ORDER BY ALL LIMIT {_MOST_REPORTED}")
        self.faults += [(message, 1) for message, _ in rows]
        if rows and rows[0][1] > len(rows):
            self.faults.append((f"There are more {what}.", rows[0][1] - len(rows)))

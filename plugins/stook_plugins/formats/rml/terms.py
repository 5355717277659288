"""Term maps: how a value becomes an IRI, a blank node or a literal."""

import re
from dataclasses import dataclass
from typing import Literal

from stook.plugin import PREFIXES, is_iri, suggest, terms, values
from stook_plugins.formats.rml.expressions import (
    Choice,
    Constant,
    Encoding,
    Expression,
    MappingError,
    Reference,
    Template,
    encoded,
    side,
)

TermType = Literal["iri", "blank", "literal"]
# Past this, percent-encoded values are in the path or beyond, where they are always valid.
_PAST_THE_HOST = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(//[^/?#]*[/?#]|/?[^/])")


@dataclass(frozen=True)
class TermMap:
    type: TermType
    value: Expression
    conditions: tuple[Expression, ...] = ()
    datatype: str = ""
    language: str = ""
    datatype_map: "TermMap | None" = None
    language_map: Expression | None = None
    base: str | None = None  # what a relative IRI stands after, if the mapping says
    is_unsafe: bool = False  # the mapping asks for its IRIs as they are

    @property
    def expressions(self) -> list[Expression]:
        more = self.datatype_map.expressions if self.datatype_map else []
        return [self.value, *self.conditions, *filter(None, [self.language_map]), *more]

    @property
    def parts(self) -> tuple[str | Reference, ...]:
        """The value as a template. What is computed otherwise counts as one reference."""
        if isinstance(self.value, Template):
            return self.value.parts
        return (self.value.value,) if isinstance(self.value, Constant) else (Reference(""),)

    @property
    def start(self) -> str:
        """The text before the first reference."""
        return self.parts[0] if isinstance(self.parts[0], str) else ""

    @property
    def is_always_valid(self) -> bool:
        """Whether an IRI is valid whatever its references hold."""
        is_encoded = isinstance(self.value, Template) and self.value.encoding and _PAST_THE_HOST.match(self.start)
        if not (is_encoded or isinstance(self.value, Constant)):
            return False
        return is_iri("".join(part if isinstance(part, str) else "x" for part in self.parts))


RDF_TYPE = TermMap("iri", Constant(f"{PREFIXES['rdf']}type"))


def term_map(
    kind: TermType,
    value: Expression,
    *,
    datatype: Expression | None = None,
    language: Expression | None = None,
    encoding: Encoding = "iri",
    base: str | None = None,
) -> TermMap:
    """A checked term map, in the one spelling that its terms have."""
    if base and not is_iri(base):
        raise MappingError(f"The base {base!r} is not an absolute IRI.")
    if (datatype or language) and kind != "literal":
        raise MappingError("Only a literal can have a datatype or a language.")
    if language and datatype not in (None, Constant(f"{PREFIXES['rdf']}langString")):
        raise MappingError("A literal has a datatype or a language, never both.")
    if any(side(each) in ("parent", "both") for each in filter(None, (value, datatype, language))):
        raise MappingError("Only the condition of a join can read the other mapping's record.")
    value = encoded(value, encoding) if kind == "iri" else value
    conditions = []
    while isinstance(value, Choice) and value.otherwise is None:
        conditions.append(value.test)
        value = value.then
    datatype = None if language else datatype
    is_computed = datatype and not isinstance(datatype, Constant)
    term = TermMap(
        kind,
        value,
        tuple(conditions),
        _datatype(datatype.value) if isinstance(datatype, Constant) else "",
        _language(language.value) if isinstance(language, Constant) else "",
        term_map("iri", datatype, base=base) if datatype and is_computed else None,
        None if isinstance(language, Constant) else language,
        base if kind == "iri" else None,
        is_unsafe=kind == "iri" and not encoding,
    )
    # What is no IRI alone may yet be one after the base, or with a scheme from a reference.
    sample = "".join(part if isinstance(part, str) else "00" for part in term.parts)
    if kind == "iri" and not is_iri(sample) and not is_iri(f"http://base/{sample}"):
        written = "".join(part if isinstance(part, str) else f"{{{part.path}}}" for part in term.parts)
        raise MappingError(
            f"{written!r} cannot give a valid IRI. Look for a space or a bracket; "
            "if it is meant as text, give it the term type Literal."
        )
    return term


def _datatype(iri: str) -> str:
    if not is_iri(iri):
        raise MappingError(f"The datatype {iri!r} is not an IRI. Write one such as xsd:date.")
    if iri.startswith(values.XSD) and (name := iri.removeprefix(values.XSD)) not in values.DATATYPES:
        raise MappingError(f"There is no datatype xsd:{name}. {suggest(name, values.DATATYPES)}")
    if iri == f"{PREFIXES['rdf']}langString":
        raise MappingError("A literal of the datatype rdf:langString needs a language.")
    return iri


def _language(tag: str) -> str:
    if not re.fullmatch(terms.LANGUAGE, tag.lower()):
        raise MappingError(f"{tag!r} is not a language tag. Write one such as en or pt-BR.")
    return tag.lower()

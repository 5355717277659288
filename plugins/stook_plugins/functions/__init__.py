"""The built-in functions for mappings. Their names, and those of their parameters, are the published ones."""

GREL = ("http://users.ugent.be/~bjdmeest/function/grel.ttl#",)
IDLAB = ("https://w3id.org/imec/idlab/function#", "http://example.com/idlab/function/")
MORPH = ("https://github.com/morph-kgc/morph-kgc/function/built-in.ttl#",)
STOOK = "urn:stook:function:"

_KINDS = ("any", "array", "bool", "date", "datetime", "number")
RETURNS = (  # what their descriptions call a result, or its predicate
    *("stringOut", "_stringOut", "stringOutput", "_boolOut", "o_boolOut"),
    *(f"{start}_{kind}" for start in ("output", "o") for kind in _KINDS),
)

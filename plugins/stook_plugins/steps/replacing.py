"""Java's ``replaceAll``, as SQL."""

import re

from stook.plugin import sql

_OPAQUE = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^]])*\]", re.DOTALL)
_GROUP = re.compile(r"\((?:\?P?<\w+>|(?!\?))")
_PIECE = re.compile(r"\\(.)|\$\{(\d{1,4})\}|\$(\d+)|([\\$])|[^\\$]+", re.DOTALL)


def replaced(value: str, pattern: str, replacement: str, engine: sql.Engine) -> str:
    """Raises ValueError. DuckDB matches in linear time; only what it cannot, such as look-around, is left to Python."""
    import duckdb

    if any(each.startswith("[") and "&&" in each for each in _OPAQUE.findall(pattern)):
        raise ValueError("'regex' intersects classes by &&, which is not supported. List the characters instead.")
    pieces = _pieces(replacement, len(_GROUP.findall(_OPAQUE.sub("x", pattern))))
    pattern = re.sub(r"(?<!\\)\(\?<(?=\w+>)", "(?P<", pattern)

    def template(group: str) -> str:
        return "".join(each.replace("\\", "\\\\") if isinstance(each, str) else group % each for each in pieces)

    try:
        engine.rows(f"SELECT regexp_matches('', {sql.text(pattern)})")
        if all(isinstance(each, str) or each < 10 for each in pieces):
            rewrite = template(r"\%d")
            return f"regexp_replace({value}, {sql.text(pattern)}, {sql.text(rewrite)}, 'g')"
    except duckdb.InvalidInputException:
        pass
    try:
        compiled, rewrite = re.compile(pattern, re.ASCII), template(r"\g<%d>")
    except re.error as error:
        raise ValueError(f"'regex' is not valid: {error}. To match a sign itself, put \\ before it.") from None
    function = engine.function(lambda text: None if text is None else compiled.sub(rewrite, text), ["TEXT"], "TEXT")
    return f"{function}({value})"


def _pieces(replacement: str, groups: int) -> list[str | int]:
    """Texts, and the numbers of groups."""
    pieces: list[str | int] = []
    for found in _PIECE.finditer(replacement):
        escaped, braced, digits, stray = found.groups()
        if stray:
            raise ValueError(f"'value' has a stray {stray}. Write $1 for a group, and \\{stray} for the sign itself.")
        if braced and int(braced) <= groups:
            pieces.append(int(braced))
        elif digits and int(digits[0]) <= groups:  # as many digits as name a group
            size = max(n for n in range(1, len(digits[:4]) + 1) if int(digits[:n]) <= groups)
            pieces += [int(digits[:size]), digits[size:]]
        elif braced or digits:
            raise ValueError(f"'value' has {found[0]}, but 'regex' has no such group. Write \\$ for the sign itself.")
        else:
            pieces.append(escaped or found[0])
    return pieces

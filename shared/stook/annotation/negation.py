"""Whether a mention is denied, by cue words and their reach.

The method is NegEx: Chapman and others, Journal of Biomedical Informatics 34:301 (2001).
"""

import re
from collections.abc import Iterator

import numpy as np

from stook.annotation.tokens import BLANK_LINE
from stook.ranges import Array

_AHEAD, _BEHIND, _BARRIER = 1, 2, 3
_REACH_AHEAD, _REACH_BEHIND = 150, 40  # characters: a list may follow "no", but only a few words precede "was absent"
_FOUND = "present|seen|found|observed|detected|noted|reported|evident|identified"
_VERB = "is|are|was|were|has|have|had"
_CUES = re.compile(
    # A field of a form, or a cell of a table, answers for the name before it.
    rf"""(?P<answer> (?:[:=|\t?\u2013\u2014]|\ -)[ ]{{0,40}}
        (?:no|none|nil|never|negative|absent|denie[sd]|ruled\ out|not(?=\ (?:{_FOUND})))(?:\ (?:{_FOUND}))?
        (?=[ ]*(?:[.,;|(\t\r\n\0]|(?-i:[A-Z])\w*:)) )
    | (?P<field> \n(?=[^\n\0:.]{{1,60}}:(?![\d/])) | :[ ]*(?:yes|present|positive)\b )
    | (?P<clause> ,(?=(?:\s+(?!(?:and|n?or)\b)[\w-]+){{1,3}}\s+(?:{_VERB})\b) )
    | \b(?:
    (?P<seeming> not\s+(?:only|just|necessarily) | no\s+(?:\w+\s+)?(?:change|increase|decrease|doubt|improvement)s?
        | (?:cannot|can't|not)\s+(?:be(?:en)?\s+)?(?:ruled?\s+out|excluded?) | without\s+(?:doubt|difficulty)
        | with\s+(?:or|and)\s+without | whether\s+or\s+not | gram.negative | no(?=-\w) | (?<=\()no(?=\)) )
    | (?P<behind> (?:is|are|was|were|been)\s+(?:absent|negative|denied|excluded|ruled\s+out|unlikely)(?!\s+for\b)
        | (?:is|are|was|were|has|have)\s+(?:not|never)\s+(?:been\s+)?(?:{_FOUND})
        | ruled\s+out(?=\s*[.;,\0]) )
    | (?P<ahead> no | not | never | neither | nor | without | den(?:y|ies|ied|ying) | absence\s+of | lack(?:s|ed|ing)?
        | free\s+(?:of|from) | negative\s+for | rule[sd]\s+out | fail(?:s|ed)?\s+to | cannot | \w+n['\u2019]t )
    | (?P<turn> but | however | although | though | yet | except | whereas | while | which | who | because
        | apart\s+from | aside\s+from | due\s+to | other\s+than | despite | and\s+(?:has|had|have|is|was|were|with) )
    )\b | (?P<stop> [.!?;](?!\w) | [\0|] | {BLANK_LINE} )""",
    re.VERBOSE | re.IGNORECASE,
)
_KINDS = {
    "ahead": _AHEAD,
    **dict.fromkeys(["behind", "answer"], _BEHIND),
    **dict.fromkeys(["field", "clause", "turn", "stop"], _BARRIER),
}
# A word in -ed is taken for a verb unless it stands where an adjective would, as in "and elevated".
_STATEMENT = re.compile(
    rf""":|\b(?:(?P<state>(?:{_VERB})\s+(?:{_FOUND})) | (?P<that>that) | {_VERB}
    | (?<=\w\s)(?<!\band\s)(?<!\bo[rf]\s)(?<!\bthe\s)(?<!ly\s)\w{{3,}}ed | shows | presents | reports)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_JOINT = re.compile(r",|\band\b", re.IGNORECASE)
_SMALL_WORD = re.compile(r"\W*[a-z]")


def negated(text: str, starts: Array, ends: Array) -> Array:
    """The text begins and ends with NUL. A cue inside a mention, as in "absence of speech", denies nothing."""
    cues = np.array(list(_cues(text, set(starts.tolist())))).T
    covered = np.concatenate([[0], np.maximum.accumulate(ends)])[starts.searchsorted(cues[0], "right")]
    begins, finishes, kinds = cues[:, covered < cues[1]]
    before, after = finishes.searchsorted(starts, "right") - 1, begins.searchsorted(ends)
    ahead = (kinds[before] == _AHEAD) & (starts - finishes[before] <= _REACH_AHEAD)
    denied: Array = ahead | ((kinds[after] == _BEHIND) & (begins[after] - ends <= _REACH_BEHIND))
    return denied


def _cues(text: str, mentions: set[int]) -> Iterator[tuple[int, int, int]]:
    """The start, end and kind of each, in order."""
    clause = 0
    for cue in _CUES.finditer(text):
        kind = _KINDS.get(cue.lastgroup or "")
        # Among small letters, "NO" is an abbreviation, unless it stresses that the next mention is denied.
        if not kind or (cue[0] == "NO" and _SMALL_WORD.match(text, cue.end()) and cue.end() + 1 not in mentions):
            continue
        if cue.lastgroup == "clause" and text.find(",", clause, cue.start()) >= 0:  # the last item of a list
            continue
        if kind == _BEHIND and (joint := _before_subject(text, max(clause, cue.start() - _REACH_AHEAD), cue.start())):
            yield *joint.span(), _BARRIER
        yield *cue.span(), kind
        clause = cue.end()


def _before_subject(text: str, start: int, end: int) -> re.Match[str] | None:
    """The comma or "and" that ends an earlier statement, as in "he had fever and seizures [were absent]"."""
    verbs = list(_STATEMENT.finditer(text, start, end))
    joints = list(_JOINT.finditer(text, verbs[-1].end(), end)) if verbs and not verbs[-1]["that"] else []
    # "Was present" ends its statement, while "had" may be followed by a list.
    return joints[0 if verbs[-1]["state"] else -1] if joints else None

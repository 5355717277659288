"""Whether a mention is denied, by cue words and their reach.

The method is NegEx: Chapman and others, Journal of Biomedical Informatics 34:301 (2001).
"""

import re

import numpy as np

from stook.ontologies.arrays import Array

_AHEAD, _BEHIND, _BARRIER = 1, 2, 3
_REACH_AHEAD, _REACH_BEHIND = 150, 40  # characters: a list may follow "no", but only a few words precede "was absent"
_CUES = re.compile(
    r"""\b(?:
    (?P<seeming> not\s+(?:only|just|necessarily) | no\s+(?:\w+\s+)?(?:change|increase|decrease|doubt|improvement)s?
        | (?:cannot|can't|not)\s+(?:be(?:en)?\s+)?(?:ruled?\s+out|excluded?) | without\s+(?:doubt|difficulty)
        | with\s+(?:or|and)\s+without | whether\s+or\s+not | gram.negative )
    | (?P<behind> (?:is|are|was|were|been)\s+(?:absent|negative|denied|excluded|ruled\s+out|unlikely)(?!\s+for\b)
        | (?:is|are|was|were|has|have)\s+(?:not|never)\s+(?:been\s+)?
            (?:present|seen|found|observed|detected|noted|reported|evident|identified)
        | ruled\s+out(?=\s*[.;,\0]) )
    | (?P<ahead> no | not | never | neither | nor | without | den(?:y|ies|ied|ying) | absence\s+of | lack(?:s|ed|ing)?
        | free\s+(?:of|from) | negative\s+for | rule[sd]\s+out | fail(?:s|ed)?\s+to | cannot | \w+n['\u2019]t )
    | (?P<turn> but | however | although | though | yet | except | whereas | while | which | who | because
        | apart\s+from | aside\s+from | due\s+to | other\s+than | despite | and\s+(?:has|had|have|is|was|were|with) )
    )\b | (?P<stop> [.!?;](?!\w) | \0 | \n\s*?\n )""",
    re.VERBOSE | re.IGNORECASE,
)
_KINDS = {"behind": _BEHIND, "ahead": _AHEAD, "turn": _BARRIER, "stop": _BARRIER}


def negated(text: str, starts: Array, ends: Array) -> Array:
    """The text begins and ends with NUL. A cue inside a mention, as in "absence of speech", denies nothing."""
    found = [(*cue.span(), kind) for cue in _CUES.finditer(text) if (kind := _KINDS.get(cue.lastgroup or ""))]
    cues = np.array(found).T
    covered = np.concatenate([[0], np.maximum.accumulate(ends)])[starts.searchsorted(cues[0], "right")]
    begins, finishes, kinds = cues[:, covered < cues[1]]
    before, after = finishes.searchsorted(starts, "right") - 1, begins.searchsorted(ends)
    ahead = (kinds[before] == _AHEAD) & (starts - finishes[before] <= _REACH_AHEAD)
    denied: Array = ahead | ((kinds[after] == _BEHIND) & (begins[after] - ends <= _REACH_BEHIND))
    return denied

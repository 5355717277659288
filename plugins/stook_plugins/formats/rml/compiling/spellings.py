"""Settles how each column spells its dates and numbers."""

from stook_plugins.formats.rml.compiling.memo import Memo
from stook_plugins.formats.rml.compiling.tally import Tally
from stook_plugins.formats.rml.compiling.term_sql import Terms


def settle_spellings(terms: Terms, tally: Tally, memo: Memo) -> bool:
    """Fill in ``terms.conventions``. False if the previous file was read another way: its quads are void."""
    texts = {term: terms.text(term) for term in terms.readings}
    probes = [(f"NOT {terms.readings[term].is_plain(each.text)}", each.lists) for term, each in texts.items()]
    steady = True
    for (term, reading), count in zip(terms.readings.items(), tally.counts(terms.rows, probes), strict=True):
        key = memo.key(terms.rows.source, term)
        if setting := terms.setting(reading):
            terms.conventions[term] = setting
            continue
        if count:
            text = texts[term].text
            probes = [(test, texts[term].lists) for test in reading.evidence(text, terms.is_number(term, text))]
            terms.conventions[term] = memo.after[key] = reading.decide(tally.counts(terms.rows, probes))
        # Rows that go must be read as they were when they came, and so must those that stay.
        if key in memo.before:
            steady &= bool(count) and memo.before[key] == terms.conventions[term]
        elif count:
            steady &= not reading.rereads_plain(terms.conventions[term])
    return steady

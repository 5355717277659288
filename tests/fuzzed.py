"""Spoils valid files, and judges what Stook makes of them: a result or a clear error, in good time."""

import copy
import json
import os
import re
import signal

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

DEPTH = int(os.environ.get("STOOK_TEST_FUZZ", 0))  # how many times the suite's examples, drawn at random
_PROCESSOR_SECONDS = 20
# An exception's class, or the voice of a library that users never called.
_INTERNAL = re.compile(
    r"\b\w+(?:Error|Exception)\b|\berror: (?:bad|nothing|unterm)|Traceback|with --debug|\bErrno\b|\bLINE \d+:"
    r"|\b(?:Binder|Parser|Catalog|Conversion|INTERNAL|Invalid Input|Out of Range) Error|object has no attribute"
)
AWKWARD = [
    "", " ", "\0", "\x01", "\x02", "\x1b", "\x7f", "\x85", "\xa0", "\u2028", "\ufeff", "\uffff", "é", "İ", "ß", "٣",
    "²", "\U0001f600", "'", '"', "\\", "\t", "\n", "\r", ",", ";", ":", "#", "%", "%zz", "{", "}", "[", "]", "(",
    ")", "<", ">", "*", "?", "|", "^", "$", "~", "@", "!", "&", "=", "/", ".", "..", "-", "_", "--", "/*",
    "\\u0000", "\\ud800", "0", "-1", "1.5", "1e999", "NaN", "9" * 20, "9" * 5000, "true", "null", "x" * 300,
]  # fmt: skip
YAML_MARKS = (
    "&x ", "*x", "<<: ", "!!int ", "!!float ", "!!bool ", "!!null ", "!!binary ", "!%ff ", "? ", "---\n", "|\n",
    "0x", "0o", "_", "\\UFFFFFFFF", "%YAML 1.3\n---\n",
)  # fmt: skip
_TOKEN = re.compile(r"\w+|.", re.DOTALL)


def examples(count):
    return settings(
        max_examples=count * (DEPTH or 1),
        derandomize=not DEPTH,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


class Hang(BaseException):
    """Not an Exception, which Stook would report as a failure."""


def _hang(*_):
    raise Hang


def answer(run, *arguments):
    """The outcome of a command, which must be a result or a clear error."""
    earlier = signal.signal(signal.SIGPROF, _hang)
    signal.setitimer(signal.ITIMER_PROF, _PROCESSOR_SECONDS)
    try:
        outcome = run(*arguments, code=None)
    except Hang:
        raise AssertionError(f"No answer in {_PROCESSOR_SECONDS} s of processor time.") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)
    assert outcome.code in (0, 1, 2), outcome.err
    assert_clear(outcome.err + outcome.out * bool(outcome.code))
    assert not outcome.code or (outcome.err + outcome.out).strip(), "It failed without a word."
    return outcome


def assert_clear(message):
    assert not _INTERNAL.search(message), message[:2000]


def assert_names(outcome, *places):
    assert not outcome.code or any(place in outcome.err + outcome.out for place in places), outcome.err[:2000]


# Hypothesis's own choices favour the start of a list, and so of a file. A few edits need no shrinking.
DICE = st.randoms(use_true_random=True)


def _word(dice, vocabulary):
    """Mostly a word of the language, sometimes an awkward one, sometimes several run together."""
    kinds = [vocabulary or AWKWARD] * 3 + [AWKWARD] * 2
    return "".join(dice.choice(dice.choice(kinds)) for _ in range(dice.choice([1, 1, 1, 2, 3])))


def words(*vocabulary):
    return DICE.map(lambda dice: _word(dice, vocabulary))


def _respelled(dice, text, vocabulary):
    tokens = _TOKEN.findall(text)
    own = sorted(set(tokens))
    for _ in range(dice.choice([1, 1, 1, 2, 3])):
        at, word = dice.randint(0, len(tokens)), _word(dice, dice.choice([own, vocabulary, vocabulary]))
        match dice.choice(["add", "replace"] * 6 + ["drop", "drop", "repeat", "repeat", "line", "cut"]):
            case "add":
                tokens.insert(at, word)
            case "replace":
                tokens[at : at + 1] = [word]
            case "drop":
                del tokens[at : at + dice.randint(1, 6)]
            case "repeat":
                tokens[at:at] = tokens[at : at + dice.randint(1, 3)] * dice.choice([1, 2, 50, 2000])
            case "line":
                tokens.insert(at, f"\n{dice.choice(text.splitlines())}\n")
            case "cut":
                del tokens[at:]
    return "".join(tokens)


def spoiled_text(text, *vocabulary):
    """A few tokens dropped, repeated, replaced or added; a line copied; or the end cut off."""
    return DICE.map(lambda dice: _respelled(dice, text, vocabulary))


@st.composite
def saved(draw, texts):
    """As bytes, now and then in another encoding or with some that are no text."""
    dice = draw(DICE)
    content = draw(texts).encode(dice.choice(["utf-8"] * 30 + ["utf-8-sig", "utf-16", "cp1252"]), "replace")
    at = dice.randint(0, len(content))
    return content[:at] + dice.choice([b""] * 30 + [b"\xff", b"\xed\xa0\x80"]) + content[at:]


def _places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield tree, key
        yield from _places(value)


@st.composite
def spoiled_tree(draw, tree, *vocabulary):
    """JSON, and so YAML too, that is well formed but has a few values of another kind, place, name or spelling."""
    dice, top = draw(DICE), [copy.deepcopy(tree)]
    keys = sorted({key for _, key in _places(tree) if isinstance(key, str)} | set(vocabulary))
    odd = [None, True, False, 0, -1, 0.5, 2**63, 10**400, 1e308, [], {}, [[]], [None], "\ud800"]
    parts = [holder[key] for holder, key in _places(tree)]
    for _ in range(dice.choice([1, 1, 2])):
        holder, key = dice.choice(list(_places(top)))
        old, new = holder[key], copy.deepcopy(dice.choice(dice.choice([odd, parts, [_word(dice, vocabulary)]])))
        match dice.choice(["replace", "replace", "spell", "spell", "spell", "add", "add", "wrap", "rename", "drop"]):
            case "spell" if isinstance(old, str) and old:
                holder[key] = _respelled(dice, old, vocabulary)
            case "add" if isinstance(old, dict):
                old[dice.choice(keys)] = new
            case "add" if isinstance(old, list):
                old.append(new)
            case "wrap":
                holder[key] = dice.choice([[old], [old, old], {dice.choice(keys): old}])
            case "rename" if isinstance(holder, dict):
                holder[_word(dice, keys)] = holder.pop(key)
            case "drop" if holder is not top:
                del holder[key]
            case _:
                holder[key] = new
    return json.dumps(top[0], indent=1)

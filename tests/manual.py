"""The manual's pages, and the examples in them."""

import re
import shlex
from textwrap import dedent

from support import ROOT

PAGES = {str(each.relative_to(ROOT)): each.read_text() for each in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def blocks(page, language, *, in_steps=False):
    """The blocks of numbered steps are those that are indented."""
    margin = " +" if in_steps else " *"
    return list(map(dedent, re.findall(rf"(?ms)^{margin}```{language}\n(.*?)^ *```", PAGES[page])))


def commands(page, program="stook", *, in_steps=False):
    lines = "".join(blocks(page, "sh", in_steps=in_steps)).replace("\\\n", " ").splitlines()
    calls = [part for line in lines for part in line.removesuffix("&").split(" && ") if part.startswith(f"{program} ")]
    return [shlex.split(call, comments=True)[1:] for call in calls]

"""How the methods of a ``Function`` say what they take and give. Their annotations are the declaration.

The simple form is plain Python, called once for each row: parameters of type ``str`` or ``list[str]``, and a result
of ``str``, ``list[str]``, ``bool`` or ``int``, or None. A ``ValueError`` reports the row as a bad value.

The fast form is given SQL and returns SQL, in the types below, and must never raise an error for a value.
A parameter of type ``str`` is then one that the mapping must give as a constant.

A parameter with a default may be left out. A function of one value is applied to each of several.
"""

from typing import Annotated

Text = Annotated[str, "text"]
Texts = Annotated[str, "texts"]  # a list, in which an absent value is NULL
Test = Annotated[str, "test"]  # a boolean
Tests = Annotated[str, "tests"]  # a list of booleans
Integer = Annotated[str, "integer"]
Checked = Annotated[str, "checked"]  # a result that is NULL for a value that it cannot read; that row is reported

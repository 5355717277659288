"""The methods of ``Stook``, by subject.

An operation's module is imported when it is called, so that a command pays only for what it uses.
"""

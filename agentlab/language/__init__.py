"""From a part's Python to what the engines run.

`Reader` follows a method's syntax tree, works out what is known in advance, and writes the rest as a `program`. It is
built up in layers, each a subclass of the one before: `builder` (numbers), `arrays`, `flow` (branches and loops),
`lists`, `objects` (operators and items), `attributes`, `expressions` and `statements`. What it cannot read, Python runs
through `adapted`.
"""

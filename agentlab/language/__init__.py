"""The compiler's front end: from a part's Python to a `program` that the engines run. docs/compiler.md is its guide.

It is a partial evaluator. `reader` is the way in. The `visitor` goes through a method's syntax tree, works out all that
is known in advance, and has the builders of `ssa` emit the rest. What it cannot read, Python runs through `adapted`.
"""

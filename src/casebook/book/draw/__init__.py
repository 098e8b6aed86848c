"""Figures, explorers and reports. They take Runs, and run nothing.

`scene` has the few shapes that every picture is made of, and `panels` makes them from a trace.
One renderer, in JavaScript, draws them as SVG: `explorer` runs it in the reader's browser, and
`figures` runs it here, through `renderer`.
"""

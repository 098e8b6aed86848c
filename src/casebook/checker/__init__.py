"""A deterministic model of a GPU that runs an unmodified program and checks it.

    frontends: source -> ir -> machine -> events -> checks, tracer
    frontends: the host's calls -> runtime -> events

Only `frontends` knows a language. `cpu.run` is the way in.
"""

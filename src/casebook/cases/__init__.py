"""One folder a case. Nothing outside this package imports one by name."""

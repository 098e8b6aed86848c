"""Builds the real libraries outside the repository, and records what they do on a GPU.

A case takes part by having an `upstream.py` with a `STUDY`. `on_checker` does the same with no GPU.
"""


class UpstreamError(Exception):
    """The message is for the user."""

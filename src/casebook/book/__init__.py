"""The build: every notebook once through papermill, then Jupyter Book."""


class BuildError(Exception):
    """The book could not be built. The message is for the user."""

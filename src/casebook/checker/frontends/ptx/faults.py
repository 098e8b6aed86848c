"""What can go wrong with PTX: in reading it, and in running it."""


class Unreadable(Exception):
    """The text is not PTX that the parser knows. The message says where."""


class Unsupported(Exception):
    """An instruction, or a form of one, is not modelled. The message, if any, says what."""


class DeviceFault(Exception):
    """A kernel ends its launch, as by a trap. On a GPU, every later call then fails."""

    def __init__(self, error: str, what: str) -> None:
        super().__init__(error, what)
        self.error = error  # CUDA's name for it
        self.in_words = f"{error}, since {what}"

    def __str__(self) -> str:
        return ": ".join(self.args)

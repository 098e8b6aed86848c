"""A place in a program, and the ways in which a check can stop there."""

from typing import NamedTuple

from casebook.model.run import Ending


class Site(NamedTuple):
    file: str
    line: int


class Remark(Site):
    """A line that stands for code which is written nowhere, as when a program generates it."""

    remark: str  # says where in that code, for a finding's message

    @classmethod
    def on(cls, site: Site, remark: str) -> "Remark":
        (made := cls(*site)).remark = remark
        return made


class Stop(BaseException):
    """The check cannot go on, through no fault that it can prove of the program."""

    ending: Ending

    def __init__(self, message: str, site: Site) -> None:
        super().__init__(f"{site.file}:{site.line}: {message}")


class Relayed(Stop, Exception):
    """A Stop in a thread or a worker. A pool hangs unless it can catch it and pickle it."""

    ending = "unsupported"  # until the Stop that it stands for has been heard of

    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)


class NotModelled(Stop):
    ending = "unsupported"

    def __init__(self, feature: str, site: Site) -> None:
        super().__init__(f"the checker does not model {feature}", site)


class LimitReached(Stop):
    ending = "limit"

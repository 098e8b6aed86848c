"""The shapes that figures and explorers are made of. They hold data and draw nothing.

Scene("Slot 2 is read twice.", [Cells("buffer", ["idle", "idle", "read"])])
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Integral
from typing import Any

from casebook.report.markup import text_of
from casebook.report.roles import role

MOST_COLUMNS, MOST_ROWS = 20, 40  # of a Diagram


def _freeze(shape: object, **fields: Iterable[Any]) -> None:
    # Tuples make a shape hashable, which is how an explorer stores each one once.
    for name, items in fields.items():
        object.__setattr__(shape, name, tuple(items))


def _check_roles(names: Iterable[str]) -> None:
    for name in set(names):
        role(name)


@dataclass(frozen=True)
class Span:
    """A bracket over the cells whose index is in `range(start, stop)`."""

    start: int
    stop: int
    label: str


@dataclass(frozen=True)
class Cells:
    """Rows of cells. They wrap sooner than `columns` where their labels would not fit."""

    title: str
    roles: Sequence[str]
    labels: Any = ()  # a value for each cell
    tips: Sequence[str] = ()  # shown for the cell under the pointer, in an explorer
    indices: Any = ()  # each cell's number, or None for a gap; 0, 1, ... if not given
    columns: int = 32
    rows: Sequence[str] = ()  # a name for each `columns` cells
    spans: Sequence[Span] = ()
    ticks: bool = True

    def __post_init__(self) -> None:
        _freeze(
            self,
            roles=self.roles,
            labels=map(text_of, self.labels),
            tips=self.tips,
            indices=(None if index is None else int(index) for index in self.indices),
            rows=self.rows,
            spans=self.spans,
        )
        _check_roles(self.roles)
        if self.columns < 1:
            raise ValueError(f"{self.title!r} needs at least one column")
        for name in ("labels", "tips", "indices"):
            if (count := len(getattr(self, name))) not in (0, len(self.roles)):
                raise ValueError(f"{self.title!r} has {len(self.roles)} cells but {count} {name}")
        if self.rows and len(self.rows) != math.ceil(len(self.roles) / self.columns):
            raise ValueError(f"{self.title!r} needs one name for each {self.columns} cells")


@dataclass(frozen=True)
class Links:
    """Arrows between the Cells before and after it: (index above, index below, role)."""

    pairs: Sequence[tuple[int, int, str]]

    def __post_init__(self) -> None:
        _freeze(self, pairs=dict.fromkeys((int(a), int(b), name) for a, b, name in self.pairs))
        _check_roles(name for _, _, name in self.pairs)


@dataclass(frozen=True)
class Line:
    x: Any
    y: Any
    label: str = ""
    role: str = "data"
    style: str = "line"  # or "steps", where y holds until the next x, or "points"

    def __post_init__(self) -> None:
        _freeze(self, x=map(float, self.x), y=map(float, self.y))
        role(self.role)
        if len(self.x) != len(self.y):
            raise ValueError(f"a line has {len(self.x)} x values but {len(self.y)} y values")
        if self.style not in ("line", "steps", "points"):
            raise ValueError(f"a line's style is line, steps or points, not {self.style!r}")


@dataclass(frozen=True)
class Level:
    """A horizontal line. With `shade`, what lies above it is tinted."""

    y: float
    label: str = ""
    role: str = "fault"
    shade: bool = False


@dataclass(frozen=True)
class Marker:
    x: float | str  # in an explorer, the name of a control stands for its exact value
    y: float
    label: str = ""
    role: str = "focus"


@dataclass(frozen=True)
class Plot:
    title: str
    lines: Sequence[Line]
    levels: Sequence[Level] = ()
    markers: Sequence[Marker] = ()
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    y_range: Sequence[float] = ()  # (low, high) holds the axis still while the data moves

    def __post_init__(self) -> None:
        _freeze(
            self, lines=self.lines, levels=self.levels, markers=self.markers, y_range=self.y_range
        )
        _check_roles([level.role for level in self.levels] + [m.role for m in self.markers])


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    role: str = "data"
    text: str = ""  # beside the bar; the value if not given

    def __post_init__(self) -> None:
        role(self.role)
        object.__setattr__(self, "text", self.text or text_of(self.value))


@dataclass(frozen=True)
class Bars:
    """Horizontal bars from 0, as long as `maximum` or the largest value allows.

    The legend lists a bar's role if the figure's `legend` gives words for it.
    """

    title: str
    bars: Sequence[Bar]
    maximum: float = 0

    def __post_init__(self) -> None:
        _freeze(self, bars=self.bars)


@dataclass(frozen=True)
class Tag:
    """A table entry with a role's colour and mark."""

    text: str
    role: str

    def __post_init__(self) -> None:
        role(self.role)
        object.__setattr__(self, "text", text_of(self.text))


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def __post_init__(self) -> None:
        rows = (
            tuple(entry if isinstance(entry, Tag) else text_of(entry) for entry in row)
            for row in self.rows
        )
        _freeze(self, header=map(text_of, self.header), rows=rows)
        for row in self.rows:
            if len(row) != len(self.header):
                raise ValueError(f"a row has {len(row)} entries under {len(self.header)} headings")


@dataclass(frozen=True)
class Box:
    """A box of a Diagram. It covers `width` columns and `height` rows, counted from 0."""

    name: str  # for arrows; it is not drawn
    column: int
    row: int
    text: Any = ""  # it wraps, and a newline starts a new line
    role: str = "data"  # "blank" is text alone, and "barrier" suits a bar across columns
    width: int = 1
    height: int = 1

    def __post_init__(self) -> None:
        role(self.role)
        object.__setattr__(self, "text", text_of(self.text))
        for name, least in (("column", 0), ("row", 0), ("width", 1), ("height", 1)):
            number = getattr(self, name)
            if not isinstance(number, Integral) or int(number) < least:
                raise ValueError(
                    f"the {name} of box {self.name!r} is {number!r}; "
                    f"it must be a whole number, {least} or more"
                )
            object.__setattr__(self, name, int(number))


@dataclass(frozen=True)
class Arrow:
    """An arrow of a Diagram, from the box named `start` to the box named `end`."""

    start: str
    end: str
    label: Any = ""
    role: str = "data"

    def __post_init__(self) -> None:
        role(self.role)
        object.__setattr__(self, "label", text_of(self.label))
        if self.start == self.end:
            raise ValueError(f"an arrow cannot start and end at the same box, {self.start!r}")


@dataclass(frozen=True)
class Diagram:
    """Boxes on a grid, and arrows between them: a mechanism at a toy size.

    Say where each box goes. Sizes, wrapping and the arrows' paths are worked out. A phone has
    room for about 8 columns of short labels, or 3 of phrases. Keep an arrow's label to a few words.

    Four threads, and the slot that each one reads:

        Diagram(
            "Threads 2 and 3 read the same slot",
            [Box(f"t{t}", t, 0, t) for t in range(4)]
            + [Box(f"s{s}", s, 1, s, "read") for s in range(3)],
            [Arrow(f"t{t}", f"s{min(t, 2)}", role="read") for t in range(4)],
            rows=["thread", "slot"],
        )

    Two actors, with time running down:

        Diagram(
            "The barrier orders the write before the read",
            [
                Box("write", 0, 0, "writes tile[0]", "write"),
                Box("barrier", 0, 1, "both warps wait here", "barrier", width=2),
                Box("read", 1, 2, "reads tile[0]", "read"),
            ],
            [Arrow("write", "read", "the new value")],
            columns=["warp 0", "warp 1"],
        )

    The legend explains the boxes' roles that have a fixed meaning, such as "read" and "fault".
    It lists other roles, and those of arrows, if the figure's `legend` gives words for them.
    """

    title: str
    boxes: Sequence[Box]
    arrows: Sequence[Arrow] = ()
    columns: Sequence[Any] = ()  # a heading over each column, from the first
    rows: Sequence[Any] = ()  # a heading beside each row

    def __post_init__(self) -> None:
        _freeze(
            self,
            boxes=self.boxes,
            arrows=dict.fromkeys(self.arrows),
            columns=map(text_of, self.columns),
            rows=map(text_of, self.rows),
        )
        if not self.boxes:
            raise ValueError(f"{self.title!r} has no boxes")
        names: set[str] = set()
        owners: dict[tuple[int, int], str] = {}
        for box in self.boxes:
            if box.name in names:
                raise ValueError(f"{self.title!r} has two boxes named {box.name!r}")
            names.add(box.name)
            if box.column + box.width > MOST_COLUMNS or box.row + box.height > MOST_ROWS:
                raise ValueError(
                    f"box {box.name!r} lies outside a diagram's grid, "
                    f"which has {MOST_COLUMNS} columns and {MOST_ROWS} rows at most"
                )
            columns = range(box.column, box.column + box.width)
            for place in product(columns, range(box.row, box.row + box.height)):
                if (owner := owners.setdefault(place, box.name)) != box.name:
                    raise ValueError(
                        f"boxes {owner!r} and {box.name!r} both cover "
                        f"column {place[0]}, row {place[1]}"
                    )
        for arrow in self.arrows:
            for name in (arrow.start, arrow.end):
                if name not in names:
                    raise ValueError(f"an arrow of {self.title!r} names {name!r}, which is no box")


Panel = Cells | Links | Plot | Bars | Table | Diagram


@dataclass(frozen=True)
class Scene:
    """One state of an explorer. The sentence is plain text, with `code` in backticks."""

    sentence: str
    panels: Sequence[Panel] = ()
    legend: Mapping[str, str] = field(default_factory=dict)  # words for roles; "" hides one

    def __post_init__(self) -> None:
        _freeze(self, panels=self.panels)
        check_links(self.panels)


def check_links(panels: Sequence[Panel]) -> None:
    for at, panel in enumerate(panels):
        if isinstance(panel, Links) and not (
            0 < at < len(panels) - 1
            and isinstance(panels[at - 1], Cells)
            and isinstance(panels[at + 1], Cells)
        ):
            raise ValueError("Links must stand between two Cells")

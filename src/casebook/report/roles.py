"""The book's visual language. A role has a colour and a mark, so colour is never the only sign."""

from dataclasses import dataclass

INK = "#1f2328"
MUTED = "#59636e"
RULE = "#d5dae0"


@dataclass(frozen=True)
class Role:
    meaning: str  # in the legend, unless a picture gives its own words
    fill: str
    ink: str  # of the mark, and of a line in this role
    mark: str = ""  # relative SVG path data, from the centre of a square of side 1
    solid: bool = False  # whether the mark is filled
    text: str = INK
    dashes: tuple[float, ...] = ()
    head: str = "solid"  # of an arrow; or "open" or "hollow", where two roles have one kind of line


_RING = "m-.4 0a.4 .4 0 0 0 .8 0a.4 .4 0 0 0-.8 0"
_TARGET = "m-.48 0a.48 .48 0 0 0 .96 0a.48 .48 0 0 0-.96 0m.38 0a.1 .1 0 0 0 .2 0a.1 .1 0 0 0-.2 0"
_CROSS = "m-.4-.4l.8 .8m0-.8l-.8 .8"
_PLUS = "m0-.5v1m-.5-.5h1"
_TICK = "m-.45 .05l.33 .33l.57-.76"
_UNEQUAL = "m-.5-.17h1m-1 .34h1m-.25-.67l-.5 1"
_QUERY = "m-.3-.28l.13-.19l.29-.03l.18 .17l-.06 .21l-.24 .14v.14m0 .3v.04"
_SQUARE = "m-.3-.3h.6v.6h-.6z"
_DIAMOND = "m0-.5l.5 .5l-.5 .5l-.5-.5z"
_SLASH = "m-.5 .5l1-1"
_UP = "m0-.4l.45 .75h-.9z"
_LEFT = "m.2-.4l-.45 .4l.45 .4"
_RIGHT = "m-.2-.4l.45 .4l-.45 .4"
_BARS = "m-.2-.5v1m.4-1v1"

# The hues are Okabe and Ito's. A fault is the only dark cell, so it stands out in grey too.
ROLES: dict[str, Role] = {
    "idle": Role("untouched", "#ffffff", MUTED, dashes=(1, 3), head="open"),
    "data": Role("holds data", "#dfe4ea", "#3d4651", head="open"),
    "read": Role("read", "#c4e2f6", "#0067a3", _RING),
    "write": Role("written", "#fbe0a0", "#8f6000", _SQUARE, True, dashes=(6, 3)),
    "both": Role("read and written", "#e8d0e8", "#85458a", _TARGET, dashes=(10, 2)),
    "atomic": Role("atomic", "#d9d6f7", "#4f46a5", _PLUS, dashes=(6, 2, 1, 2)),
    "fault": Role("fault", "#c43c08", "#c43c08", _CROSS, False, "#ffffff", (4, 2)),
    "slack": Role("slack", "#f3f4f6", "#8b949e", _SLASH, dashes=(2, 3)),
    "unwritten": Role("never written", "#fffbe0", "#756a00", _QUERY, dashes=(1, 3)),
    "right": Role("right", "#c5eadc", "#007355", _TICK, head="hollow"),
    "wrong": Role("wrong", "#fac7b0", "#ad3500", _UNEQUAL, dashes=(2, 2)),
    "focus": Role("picked out", "#f7ee7a", INK, _DIAMOND, True, dashes=(8, 3)),
    "barrier": Role("barrier", "#c3c9d1", INK, _BARS, dashes=(3, 3)),
    # Three kinds with no fixed meaning, which a picture names in its legend.
    "a": Role("a", "#cfe8f7", "#0067a3", _LEFT),
    "b": Role("b", "#fde6b8", "#8f6000", _UP, dashes=(6, 3)),
    "c": Role("c", "#f1d5e5", "#9c3f74", _RIGHT, dashes=(2, 2), head="hollow"),
    "blank": Role("", "none", MUTED, head="open"),  # takes up room and draws only its label
}


def role(name: str) -> Role:
    if name not in ROLES:
        raise ValueError(f"there is no role {name!r}; the roles are: {', '.join(ROLES)}")
    return ROLES[name]


def mark_colour(style: Role) -> str:
    """The colour of a role's mark on its own fill."""
    return style.text if style.fill == style.ink else style.ink

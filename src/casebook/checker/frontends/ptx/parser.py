"""PTX's text, as `syntax`. A function's body is read only when someone asks for it."""

import re
from collections.abc import Iterator
from functools import partial

from casebook.checker.frontends.ptx import syntax
from casebook.checker.frontends.ptx.faults import Unreadable
from casebook.checker.frontends.ptx.syntax import (
    SIZES,
    Function,
    Instruction,
    Label,
    Operand,
    Register,
    Scope,
    Symbol,
    Unit,
    Variable,
)
from casebook.checker.frontends.ptx.tokens import Tokens

_SPACES = (".global", ".const", ".shared", ".local", ".param", ".reg", ".tex")
_LINKAGES = (".visible", ".weak", ".common", ".extern")
_HEADER = re.compile(r"\.(?:version|target|address_size\s+64)\b")
_FILE = re.compile(r'\.file\s+(\d{1,9})\s+"(.*)"')
_PLACE = r"(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})"
_LOC = re.compile(rf"\.loc\s+{_PLACE}(?:.*inlined_at\s+{_PLACE})?")
_MOST_BYTES = 2**36  # of one variable
_DEEPEST = 100  # braces within braces


def parse(text: str) -> Unit:
    unit, tokens = Unit(text), Tokens(text)
    while tokens.next:
        linkage = tokens.take() if tokens.next in _LINKAGES else None
        if tokens.next in (".entry", ".func"):
            function = _function(tokens, unit, linkage is not None)
            if function.parse_body or function.name not in unit.functions:
                unit.functions[function.name] = function
        elif tokens.next in _SPACES:
            for variable in _variables(tokens):
                variable.is_extern, variable.is_visible = linkage == ".extern", bool(linkage)
                if not variable.is_extern or variable.name not in unit.variables:
                    unit.variables[variable.name] = variable
        elif file := _FILE.match(tokens.next):
            unit.files[int(file[1])] = _unescaped(file[2])
            tokens.take()
        elif tokens.accept(".section"):
            tokens.take()
            tokens.skip_braces()
        elif tokens.accept(".alias"):
            alias = tokens.name()
            tokens.expect(",")
            unit.aliases[alias] = tokens.name()
            tokens.expect(";")
        elif tokens.accept(".pragma"):
            tokens.skip_statement()
        elif _HEADER.match(tokens.next):
            tokens.take()
        else:
            raise tokens.unexpected()
    return unit


def _unescaped(path: str) -> str:
    """A byte outside ASCII is written in octal."""
    escape = re.compile(rb'\\([0-3][0-7]{2}|["\\])')
    raw = escape.sub(lambda m: bytes([int(m[1], 8)]) if m[1].isdigit() else m[1], path.encode())
    return raw.decode(errors="surrogateescape")


def _function(tokens: Tokens, unit: Unit, is_visible: bool) -> Function:
    is_kernel = tokens.take() == ".entry"
    _attribute(tokens)
    results, name, parameters = _parameters(tokens), tokens.name(), _parameters(tokens)
    limits: dict[str, list[int]] = {}
    while tokens.next.startswith("."):
        if (directive := tokens.take()[1:]) == "pragma":
            tokens.skip_statement()
        limits[directive] = []
        while tokens.next[:1].isdigit() or tokens.accept(","):
            limits[directive].append(tokens.integer())
    body = None
    if not tokens.accept(";"):
        body = partial(_body, unit.text, tokens.position, [*results, *parameters])
        tokens.skip_braces()
    return Function(name, unit, is_kernel, is_visible, parameters, results, limits, body)


def _attribute(tokens: Tokens) -> list[str]:
    words: list[str] = []
    if tokens.accept(".attribute"):
        while not words or words.count("(") > words.count(")"):
            words.append(tokens.take())
    return words


def _parameters(tokens: Tokens) -> list[Variable]:
    found = []
    if tokens.accept("("):
        while not tokens.accept(")"):
            found.append(_variable(tokens, *_qualifiers(tokens)))
            tokens.accept(",")
    return found


def _qualifiers(tokens: Tokens) -> tuple[str, str, int, bool]:
    """The space, the type, the items in a vector, and whether it is managed."""
    if tokens.next not in _SPACES:
        raise tokens.unexpected()
    space, kind, width, is_managed = tokens.take()[1:], None, 1, False
    while tokens.next.startswith("."):
        if tokens.next == ".attribute":
            is_managed = ".managed" in _attribute(tokens)
        elif tokens.accept(".align"):
            tokens.integer()
        elif tokens.next in (".v2", ".v4"):
            width = int(tokens.take()[2:])
        elif tokens.next[1:] in SIZES:
            kind = tokens.take()[1:]
        elif tokens.next in (".ptr", *_SPACES):  # where a pointer parameter leads
            tokens.take()
        else:
            break
    if kind is None:
        raise tokens.unexpected()
    return space, kind, width, is_managed


def _variables(tokens: Tokens) -> Iterator[Variable]:
    qualifiers = _qualifiers(tokens)
    yield _variable(tokens, *qualifiers)
    while tokens.accept(","):
        yield _variable(tokens, *qualifiers)
    tokens.expect(";")


def _variable(tokens: Tokens, space: str, kind: str, width: int, is_managed: bool) -> Variable:
    variable = Variable(tokens.name(), space, kind, width, is_managed=is_managed)
    if tokens.accept("<"):  # registers that are numbered from 0
        variable.space, variable.length = "family", tokens.integer()
        tokens.expect(">")
    while tokens.accept("["):
        length = None if tokens.next == "]" else tokens.integer()
        variable.length = length and variable.length and length * variable.length
        tokens.expect("]")
    if tokens.accept("="):
        variable.initial = list(_initial(tokens))
    if not len(variable.initial) * SIZES[kind] <= variable.size <= _MOST_BYTES:
        raise Unreadable(f"an impossible size for {variable.name} on line {tokens.line}")
    return variable


def _initial(tokens: Tokens) -> Iterator[int | float | syntax.Bits | syntax.Reference]:
    depth = 0
    while True:
        while tokens.accept("{"):
            depth += 1
        if tokens.at_name:
            yield _reference(tokens)
        elif tokens.next != "}":
            number = tokens.number()
            if isinstance(number, int) and tokens.accept("("):
                yield _reference(tokens)._replace(mask=number)
                tokens.expect(")")
            else:
                yield number
        while depth and tokens.accept("}"):
            depth -= 1
        if not depth:
            return
        tokens.expect(",")


def _reference(tokens: Tokens) -> syntax.Reference:
    if (name := tokens.name()) == "generic" and tokens.accept("("):
        name = tokens.name()
        tokens.expect(")")
    return syntax.Reference(name, tokens.offset())


def _body(text: str, start: int, parameters: list[Variable]) -> list[Instruction | Label]:
    tokens, body = Tokens(text, start), list[Instruction | Label]()
    scopes = [Scope(names={each.name: each for each in parameters})]
    location: syntax.Location = ()
    chains: dict[tuple[str, ...], syntax.Location] = {}  # the latest that led to each place
    while len(scopes) > 1 or tokens.position == start:
        scope = scopes[-1]
        if len(scopes) < _DEEPEST and tokens.accept("{"):
            scopes.append(Scope(scope))
        elif tokens.accept("}"):
            scopes.pop()
        elif loc := _LOC.match(tokens.next):
            tokens.take()
            caller = loc.groups()[3:]
            outer = chains.get(caller, ((int(loc[4]), int(loc[5])),)) if loc[4] else ()
            chain = chains[loc.groups()[:3]] = (*outer, (int(loc[1]), int(loc[2])))
            # Line 0 is for code that the compiler has made from several lines.
            location = tuple(place for place in chain if place[1]) or location
        elif tokens.next in _SPACES:
            _declare(tokens, scope)
        elif tokens.accept(".pragma"):
            tokens.skip_statement()
        elif not tokens.accept(";"):
            line, guard = tokens.line, _operand(tokens, scope) if tokens.accept("@") else None
            word = tokens.name()
            if tokens.accept(":"):
                body += _label(tokens, scope, word)
            else:
                body.append(_instruction(tokens, scope, word, guard, location, line))
    return body


def _declare(tokens: Tokens, scope: Scope) -> None:
    for variable in _variables(tokens):
        if variable.space == "family":
            scope.families[variable.name] = variable.length or 0, variable.type
        elif variable.space == "reg" and variable.length == 1:
            scope.names[variable.name] = Register(variable.name, variable.type)
        else:
            scope.names[variable.name] = variable


def _label(tokens: Tokens, scope: Scope, name: str) -> list[Label]:
    if tokens.accept(".branchtargets"):
        scope.names[name] = targets = syntax.Targets([])
        while not tokens.accept(";"):
            targets.labels.append(Symbol(tokens.name(), scope))
            tokens.accept(",")
    elif tokens.next in (".callprototype", ".calltargets"):  # a call's own arguments say as much
        tokens.skip_statement()
    else:
        scope.names[name] = label = Label(name)
        return [label]
    return []


def _instruction(
    tokens: Tokens, scope: Scope, word: str, guard: Operand, location: syntax.Location, line: int
) -> Instruction:
    opcode, *modifiers = word.split(".")
    while tokens.next.startswith("."):
        modifiers.append(tokens.take()[1:])
    start = tokens.position
    try:
        operands = _operands(tokens, scope, ";")
    except (Unreadable, RecursionError):
        tokens.go_to(start)
        tokens.skip_statement()
        return Instruction(opcode, tuple(modifiers), None, guard, location, line)
    # Only the first operand is ever written. Counting one that is not costs just a copy.
    for register in _registers(operands[0] if operands else None):
        register.definitions += 1 if guard is None else 2
    return Instruction(opcode, tuple(modifiers), operands, guard, location, line)


def _registers(operand: Operand) -> list[Register]:
    if isinstance(operand, syntax.Vector | syntax.Pair):
        parts = operand.items if isinstance(operand, syntax.Vector) else operand
        return [register for part in parts for register in _registers(part)]
    return [operand] if isinstance(operand, Register) else []


def _operands(tokens: Tokens, scope: Scope, end: str) -> tuple[Operand, ...]:
    found: list[Operand] = []
    while not tokens.accept(end):
        if found:
            tokens.expect(",")
        operand = _operand(tokens, scope)
        found.append(
            syntax.Pair(operand, _operand(tokens, scope)) if tokens.accept("|") else operand
        )
    return tuple(found)


def _operand(tokens: Tokens, scope: Scope) -> Operand:
    if tokens.accept("_"):
        return None
    if tokens.at_name:
        found = scope.find(name := tokens.take())
        return found if isinstance(found, Register) else Symbol(name, scope, tokens.offset())
    if tokens.accept("["):
        base = scope.find(tokens.next) if tokens.at_name else tokens.integer()
        if not isinstance(base, int):
            name = tokens.take()
        address = syntax.Address(
            base if isinstance(base, int | Register) else Symbol(name, scope), tokens.offset()
        )
        tokens.expect("]")
        return address
    if tokens.next in ("{", "("):
        return syntax.Vector(_operands(tokens, scope, "}" if tokens.take() == "{" else ")"))
    if tokens.accept("!"):
        found = scope.find(tokens.name())
        if not isinstance(found, Register):
            raise tokens.unexpected()
        return syntax.Negated(found)
    return tokens.number()

"""Finds the loops that count, in a program whose compiler has not marked them.

Such a loop adds the same amount to one register in every turn, and leaves by comparing it with a
bound that does not change. The step budget can then tell a long loop from an endless one.
"""

from collections import defaultdict
from typing import Any

from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block

_OPPOSITE = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def mark_counted_loops(blocks: list[Block], registers: list[Any]) -> None:
    """The blocks must have been tidied. Each such loop gets a register for its counter's start."""
    places = {block: place for place, block in enumerate(blocks)}
    sources: dict[Block, list[Block]] = defaultdict(list)
    for block in blocks:
        for target in block.targets:
            sources[target].append(block)
    for latch in blocks:
        if not isinstance(end := latch.end, ops.Loop):
            continue
        body = blocks[places[latch.targets[0]] : places[latch] + 1]
        inside = set(body)
        entries = [block for block in sources[body[0]] if block not in inside]
        has_side_door = any(not inside.issuperset(sources[block]) for block in body[1:])
        if has_side_door or not entries or not (found := _Loop(body).induction(registers)):
            continue
        end.trips = found
        registers.append(registers[found.counter])
        for block in entries:
            block.operations.append(ops.Move((found.start,), (found.counter,), site=end.site))
        for block in body:  # an inner loop's turn may ask how far this one has come
            block.live |= {found.start, found.counter}


class _Loop:
    def __init__(self, body: list[Block]) -> None:
        self._body, self._places = body, {block: place for place, block in enumerate(body)}
        self._makers: dict[ops.Register, list[ops.Operation]] = defaultdict(list)
        for block in body:
            for one in (*block.operations, *filter(None, [block.end])):
                for result in one.results:
                    self._makers[result].append(one)
        self._steady = self._passed_once_a_turn()
        self._regular = {one for block in self._steady for one in block.operations}

    def _passed_once_a_turn(self) -> list[Block]:
        """No branch leaps over these, and no inner loop holds them."""
        unsteady: set[int] = set()
        for place, block in enumerate(self._body[:-1]):
            for to in (self._places[each] for each in block.targets if each in self._places):
                unsteady.update(range(place + 1, to) if to > place else range(to, place + 1))
        return [block for place, block in enumerate(self._body) if place not in unsteady]

    def induction(self, registers: list[Any]) -> ops.Induction | None:
        for block in reversed(self._steady):
            stays = [target in self._places for target in block.targets]
            if not isinstance(block.end, ops.Branch) or all(stays):
                continue
            maker, holds = self._maker(block.end.condition), stays[0]
            while isinstance(maker, ops.Compute) and maker.function == "invert":
                maker, holds = self._maker(maker.arguments[0]), not holds
            if not isinstance(maker, ops.Compute) or maker.function not in _OPPOSITE:
                continue
            test, (x, y) = maker.function if holds else _OPPOSITE[maker.function], maker.arguments
            dtype = registers[x].dtype
            for moving, other, way in ((x, y, test), (y, x, _MIRRORED[test])):
                bound, counting = self._fixed(other), self._counting(moving)
                if dtype.kind in "iu" and bound is not None and counting:
                    return ops.Induction(len(registers), *counting, way, bound, dtype)
        return None

    def _maker(self, register: ops.Register) -> ops.Operation | None:
        makers = self._makers.get(register, [])
        return makers[0] if len(makers) == 1 and makers[0] in self._regular else None

    def _copied(self, register: ops.Register) -> ops.Register | None:
        match self._maker(register):
            case ops.Move(targets, sources):
                return sources[targets.index(register)]
            case ops.Bitcast(value=source):
                return source
        return None

    def _fixed(self, register: ops.Register | None) -> ops.Register | None:
        """The register outside the loop whose bits it has."""
        seen = set()
        while register in self._makers and register not in seen and register is not None:
            seen.add(register)
            is_carried = register in self._body[0].live
            register = None if is_carried else self._copied(register)
        return None if register in seen else register

    def _counting(self, register: ops.Register) -> tuple[ops.Register, ops.Terms, ops.Terms] | None:
        """The counter behind it, what each turn adds to that, and by how much it is ahead."""
        terms: list[tuple[int, ops.Register]] = []
        passed: dict[ops.Register, int] = {}  # how many terms there were by then
        while register not in passed:
            passed[register] = len(terms)
            if (source := self._copied(register)) is not None:
                register = source
                continue
            maker = self._maker(register)
            if not isinstance(maker, ops.Compute) or maker.function not in ("add", "sub"):
                return None
            x, y = maker.arguments
            if maker.function == "add" and self._fixed(y) is None:
                x, y = y, x
            if (term := self._fixed(y)) is None:
                return None
            terms.append((1 if maker.function == "add" else -1, term))
            register = x
        cycle = [*passed][[*passed].index(register) :]
        carried = [each for each in cycle if each in self._body[0].live]
        if len(carried) != 1:
            return None
        return carried[0], tuple(terms[passed[register] :]), tuple(terms[: passed[carried[0]]])

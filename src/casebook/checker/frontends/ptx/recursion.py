"""Completes the calls that go back into a function which is in progress."""

from casebook.checker.frontends.ptx.builder import BOOL
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.frames import Frame, Reentry
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block


def leave(b: Context, frame: Frame) -> None:
    """At the end of a function: make room for the jumps back to its own calls."""
    for _ in frame.reentries:
        assert frame.return_to
        is_theirs = b.compute("eq", BOOL, frame.return_to, len(frame.returns) + 1)
        frame.returns.append(b.block)
        b.end(ops.Branch, [onwards := Block()] * 2, is_theirs.register)
        b.start(onwards)


def complete(b: Context) -> None:
    """Until now each such call has gone straight on, which shows what is live across it."""
    if not any(frame.reentries for frame in b.recursive):
        return
    for frame in b.recursive:
        for reentry in frame.reentries:
            _copy_results(b, frame, reentry)
    live = _live(b.blocks)
    # A reentry sets these just before it goes, so they never look live.
    inputs = {
        value.register
        for frame in b.recursive
        for parameter in map(frame.parameter, frame.function.parameters)
        for value in (frame.return_to, *parameter.pieces.values())
        if value
    }
    for frame in b.recursive:
        results = map(frame.parameter, frame.function.results)
        kept = b.fixed | {piece.register for each in results for piece in each.pieces.values()}
        for reentry, back in zip(frame.reentries, frame.returns, strict=True):
            saved = (live[reentry.resumption] | inputs) - kept
            own = tuple(sorted(each for each in saved if each >= frame.first_register))
            reentry.push.values = reentry.pop.targets = own
            reentry.call.targets = [frame.entry]
            back.targets[0] = reentry.resumption


def _copy_results(b: Context, frame: Frame, reentry: Reentry) -> None:
    """Only now are the pieces known that the function returns, and that its caller reads."""
    b.end(ops.Exit, [])
    b.block, b.site, b.calls = reentry.resumption, reentry.pop.site, reentry.pop.calls
    for variable, result in zip(frame.function.results, reentry.results, strict=True):
        for (offset, _), home in result.pieces.items():
            b.move((home, frame.parameter(variable).load(b, offset, home.dtype)))
    b.block = Block()


def _live(blocks: list[Block]) -> dict[Block, set[ops.Register]]:
    live: dict[Block, set[ops.Register]] = {block: set() for block in blocks}
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            needed = set[ops.Register]().union(*(live.get(target, ()) for target in block.targets))
            for one in reversed([*block.operations, *filter(None, [block.end])]):
                needed.difference_update(one.results)
                needed.update(one.operands)
            changed |= needed != live[block]
            live[block] = needed
    return live

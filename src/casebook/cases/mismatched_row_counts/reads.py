"""Which rows of the expert's matrix a run read."""

from casebook.model.run import Run


def rows_read(run: Run) -> list[list[int]]:
    """For each block, its rows, counted from the start of the chosen expert."""
    assert run.trace is not None
    rows: list[set[int]] = [set() for _ in range(run.launches[0].grid[0])]
    for access in run.trace.select("weights", thread=0):
        rows[access.block].add(access.subscript[1])
    return [sorted(of_block) for of_block in rows]


def extra_rows(run: Run) -> int:
    """How many of the rows that were read lie past the expert's last."""
    rows = run.outputs["got"].shape[1]
    return sum(row >= rows for of_block in rows_read(run) for row in of_block)

from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

CASE = Case(
    folder=Path(__file__).parent,
    title="Example: a wrong guard in `new_case`",
    summary="A made-up bug. TODO: yours, in one sentence for the front page.",
    difficulty="easy",
    project="Example",
    function="TODO: upstream's function",
    file="TODO: its file",
    kinds=("out-of-bounds",),  # what the checker finds; () if the fault is only a wrong number
    affected="TODO: the versions, and how we know.",
    status="TODO: fixed or open, and where.",
    how_to_tell="TODO: how a user can tell.",
    workaround="TODO: what a user can do.",
    links={},  # label to permalink: the report, the code, the fix
    leads=(Lead("silently wrong", "TODO: the cause, for the symptom page.", "`casebook check`"),),
    checklist=("TODO: the question that would have caught this in review.",),
    fixes=("fixed",),  # each is a patch beside this file
    menu={"shipped": Variant("As shipped"), "fixed": Variant("With the fix")},
    experiments={
        "shipped": Experiment("shipped", {"n": 100}, ("memcheck",)),
        "fixed": Experiment("fixed", {"n": 100}, ("memcheck",)),
    },
)

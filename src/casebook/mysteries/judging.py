"""How the two answers to a mystery are judged: the lines that are accused, and the fix."""

from typing import Any

from casebook.lab import grading
from casebook.lab.verdict import Verdict
from casebook.mysteries.description import Mystery

MOST_LINES = 3  # or accusing every line would be a way to find out


def accuse(mystery: Mystery, *quoted: Any) -> Verdict:
    """Each is a line of the program as it came, or enough of one. Its number moves with an edit."""
    if all(text is None for text in quoted):
        return Verdict(None, "Put the text of the faulty line, in quotes, in place of None.")
    if not all(isinstance(text, str) and text.strip() for text in quoted):
        return Verdict(False, "Give each line as its text, in quotes. Numbers move as you edit.")
    accused = []
    for text in quoted:
        match _lines_like(text, mystery.fix.starter):
            case [line]:
                accused.append(line)
            case []:
                return Verdict(False, f"The program, as it came, has no line with “{text[:100]}”.")
            case several:
                return Verdict(False, f"{len(several)} lines have “{text}”. Give all of the line.")
    return _judge(mystery, list(dict.fromkeys(accused)))


def fix(mystery: Mystery, source: str, **options: Any) -> Verdict:
    """`options` are those of `grading.grade`, whose refusal of the starter would be a spoiler."""
    if source.strip() == mystery.fix.starter.strip():
        return Verdict(None, "This is the program as it came. Change it, and then grade it.")
    return grading.grade(mystery.fix, source, **options)


def _judge(mystery: Mystery, accused: list[str]) -> Verdict:
    if len(accused) > MOST_LINES:
        return Verdict(False, f"Accuse at most {MOST_LINES} lines. One for each fault is enough.")
    for line in accused:
        if not any(line in fault for fault in mystery.faults):
            remark = mystery.bystanders.get(line, "")
            return Verdict(False, f"“{line}” is not at fault. {remark}".strip())
    named = " and ".join(f"“{line}”" for line in accused)
    guilty = f"{named} {'is' if len(accused) == 1 else 'are'} at fault"
    if all(set(fault) & set(accused) for fault in mystery.faults):
        return Verdict(True, f"{guilty}.")
    return Verdict(False, f"{guilty}, but something else is too. Accuse a line for each.")


def _lines_like(text: str, program: str) -> list[str]:
    """Those that are this text, or else that hold it, whatever their spaces."""
    lines = {"".join(line.split()): line.strip() for line in program.splitlines()}
    bare = "".join(text.split())
    return [lines[bare]] if bare in lines else [lines[one] for one in lines if bare in one]

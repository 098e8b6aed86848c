"""Grading a class: `roster` finds the students, `reading` their answers, and `marking` judges them.

`isolation` and `tampering` keep one submission from spoiling the rest, or its own verdict.
`results` writes the `gradebook` and the `feedback`.
"""

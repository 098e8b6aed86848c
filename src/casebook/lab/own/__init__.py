"""A teacher's own lab. `source` reads the file that they wrote, and makes a `sealed` lab of it.

That is what students get, and what their work is graded by. It holds trials, and no solution.
"""

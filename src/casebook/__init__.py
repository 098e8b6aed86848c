"""Real GPU bugs, and a checker that finds them without a GPU."""

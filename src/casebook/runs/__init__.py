"""What a run of a program is, the two backends that make one, and how one is stored."""

"""A module for each mystery. Every one of them is a spoiler."""

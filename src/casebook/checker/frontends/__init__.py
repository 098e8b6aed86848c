"""All that knows a language: how it compiles, what its host calls, and how it spells things."""

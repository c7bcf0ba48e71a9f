"""A stand-in for a project that asks for another torch."""

ANSWER = 42

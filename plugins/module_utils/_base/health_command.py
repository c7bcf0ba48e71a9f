"""What the command gpufabric-health and its installer must agree on."""

from __future__ import annotations

PROGRAM = "gpufabric-health"
VERDICTS = ("OK", "PROBLEM", "UNKNOWN")  # the first word of its line, by exit code

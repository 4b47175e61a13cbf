"""Printing: results to standard output, and notes to standard error."""

import json
import sys
from typing import Any


def plain(text: object) -> str:
    """Text with its control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(text))


def say(*lines: object) -> None:
    for line in lines:
        print(plain(line))


def note(line: str) -> None:
    print(f"Note: {plain(line)}", file=sys.stderr)


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content))

"""Printing: results to standard output, and notes to standard error."""

import json
import sys
from typing import Any

from fastk2.names import plain


def say(*lines: object) -> None:
    for line in lines:
        print(plain(line))


def note(line: str) -> None:
    print(f"Note: {plain(line)}", file=sys.stderr)


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content))

"""draw"""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None: ...


def run(chosen: Namespace) -> None: ...

"""`radbg dump`: print any FILE as `.ra` text that reads back as the same run."""

import sys
from argparse import ArgumentParser, Namespace

from ra_engine.ir.text.write import write_ra
from ra_engine.sources import open_run
from radbg.cli import exits
from radbg.cli.options import add_file
from radbg.cli.output import Progress


def add_arguments(parser: ArgumentParser) -> None:
    add_file(parser)


def run(arguments: Namespace) -> int:
    with (
        Progress(f"reading {arguments.file}") as progress,
        open_run(arguments.file, arguments.function, progress) as opened,
    ):
        for line in write_ra(opened):
            progress.erase()
            sys.stdout.buffer.write(f"{line}\n".encode())  # .ra text is UTF-8 in any locale
    return exits.OK

"""`radbg flags`: what to add by hand so that a compiler prints its log."""

import os
import shlex
from argparse import ArgumentParser, Namespace

from ra_engine.ir.errors import InputError
from radbg.capture.compiler import Request
from radbg.capture.compilers import COMPILERS, compiler_in, compiler_named
from radbg.cli import exits
from radbg.cli.options import add_allocator_only, add_check_reloads
from radbg.cli.output import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "compiler", metavar="COMPILER", help=f"{', '.join(COMPILERS)}, or a program such as cc"
    )
    parser.add_argument("--function", metavar="NAME", help="log only this function")
    add_allocator_only(parser)
    add_check_reloads(parser)
    parser.epilog = (
        "The log goes to standard error:\n"
        "  clang -O2 -c f.c $(radbg flags clang) 2>f.log\n"
        "  env $(radbg flags aco) ./app 2>app.log"
    )


def run(arguments: Namespace) -> int:
    compiler = compiler_named(arguments.compiler) or compiler_in([arguments.compiler])
    if compiler is None:
        raise InputError(f"{arguments.compiler!r} is no compiler that radbg knows: {', '.join(COMPILERS)}")
    request = Request(
        os.environ, arguments.allocator_only, arguments.function, check_reloads=arguments.check_reloads
    )
    request = request._replace(program=arguments.compiler)
    variables = [f"{name}={value}" for name, value in compiler.variables(request).items()]
    say(shlex.join([*variables, *compiler.options(request)]))
    return exits.OK

"""What forked servers start from. Only the fork server imports this module."""

import gc
import os
import sys
from contextlib import suppress

import sqlalchemy.dialects.sqlite  # noqa: F401

import sovara_cli.commands.server  # noqa: F401
import sovara_server.process.foreground
import sovara_server.web.site  # noqa: F401
from sovara_cli.__main__ import main
from sovara_server.api.routes import all_routes
from sovara_wire.detection.scanner import provider_tokens

with suppress(ImportError):
    import psycopg  # noqa: F401

all_routes()
list(provider_tokens("This loads the scanner's rules."))
gc.freeze()


def run_cli(arguments, environment, log):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.argv[1:] = arguments
    main()

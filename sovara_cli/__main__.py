"""The `sovara` executable."""

import gc
import os
import sys


def main() -> None:
    # Imports make many objects and no garbage; collecting them, even at exit, only costs time.
    gc.disable()
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & {*sys.argv}:
        from sovara_cli.assistants.hook import handling

        handling.main(sys.argv[2:])
    _run_command(sys.argv[1:])


def _run_command(arguments: list[str]) -> None:
    import atexit

    # httpx loads its own command line, and rich with it, wherever rich is installed.
    # It does without them if that import fails, which this makes it do.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    exit_code = None

    def skip_teardown() -> None:
        """Freeing each module and object takes longer than most requests do."""
        if exit_code is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_code)

    # The `server` commands open databases, which should be closed in the usual way.
    if "server" not in arguments:
        # The first handler runs last, after threads have ended and traces have been sent.
        atexit.register(skip_teardown)
    from sovara_cli.commands.root import run

    try:
        exit_code = run(arguments)
    finally:
        gc.freeze()
    sys.exit(exit_code)


if __name__ == "__main__":
    main()

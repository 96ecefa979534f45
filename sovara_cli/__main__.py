"""The `sovara` executable."""

import gc
import os
import sys

# httpx imports these if it can, and does without them if it can't. The first is its own command
# line, which brings in rich and Pygments. The others are for its async client.
_UNUSED_EXTRAS = ("httpx._main", "anyio", "trio")


def main() -> None:
    # Imports make many objects and no garbage; collecting them, even at exit, only costs time.
    gc.disable()
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & {*sys.argv}:
        from sovara_cli.assistants.hook.quick_imports import import_pathlib

        import_pathlib()
        from sovara_cli.assistants.hook import handling

        handling.main(sys.argv[2:])
    _run_command(sys.argv[1:])


def _run_command(arguments: list[str]) -> None:
    import atexit

    exit_code = None

    def skip_teardown() -> None:
        """Freeing each module and object takes longer than most requests do."""
        if exit_code is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_code)

    # The `server` commands open databases and run the server, so they get an ordinary process.
    if "server" not in arguments:
        for name in _UNUSED_EXTRAS:
            # None makes its import fail.
            sys.modules.setdefault(name, None)  # type: ignore[arg-type]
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

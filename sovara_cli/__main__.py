"""The `sovara` executable."""

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
    # Python gives None for a stream that the caller closed.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115

    def skip_teardown() -> None:
        """Freeing each module and object takes longer than most requests do."""
        if exit_code is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_code)

    # The `server` commands open databases and run the server, so they get an ordinary process.
    if "server" not in arguments:
        _leave_out_optional_imports()
        # The first handler runs last, after threads have ended and traces have been sent.
        atexit.register(skip_teardown)
    from sovara_cli.commands.root import run

    try:
        exit_code = run(arguments)
    finally:
        gc.freeze()
    sys.exit(exit_code)


def _leave_out_optional_imports() -> None:
    """Libraries try these and do without them. None in `sys.modules` makes an import fail."""
    from sovara_wire.deferred import left_out

    modules: dict[str, Any] = sys.modules
    # httpx's own command line, which brings in rich and Pygments, and what its async client uses.
    for name in ("httpx._main", "anyio", "trio"):
        modules.setdefault(name, None)
    # msgspec finds all that it needs in `typing`. Other libraries do need this one.
    with left_out("typing_extensions"):
        import msgspec  # noqa: F401


if __name__ == "__main__":
    main()

"""The `sovara` executable."""

import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage; collecting them, even at exit, only costs time.
    gc.disable()
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & {*sys.argv}:
        from sovara_cli.assistants.hook import handling

        handling.main(sys.argv[2:])
    from sovara_cli.commands.root import run

    try:
        sys.exit(run(sys.argv[1:]))
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

"""`sovara mcp`."""

import gc
import sys

from sovara_cli.assistants.mcp.environment import drop_empty_variables
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command


@command("mcp", example="sovara mcp", output="MCP messages, one a line.")
def mcp(app: App) -> None:
    """Serve lessons to a coding assistant over MCP, on stdio.

    Its tools let an assistant retrieve, list and read lessons, propose changes, and preview a
    proposal or read its diff. No tool publishes anything. It starts even if there is no project or
    server, and each call then says what is missing.
    """
    from sovara_cli.assistants.mcp.protocol import Connection

    if sys.stdin.isatty():
        app.notice(
            "Waiting for MCP messages on stdin; Ctrl-D ends it. Assistants run this for you."
        )
    # Other commands end too soon to need the collector.
    gc.enable()
    drop_empty_variables()
    Connection(app.project_flag, sys.stdout.buffer).serve(sys.stdin.buffer)

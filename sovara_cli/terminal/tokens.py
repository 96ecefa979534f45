"""Tokens."""

from sovara_cli.terminal.text import bold, dim, line, short, table, when
from sovara_wire import limits
from sovara_wire.tokens import NewToken, Token, Tokens


def created(token: NewToken) -> str:
    return (
        f"Made token {short(token.token_id)} for {_user(token)}: {token.role} in "
        f"{_scope(token)}. Copy it now, since it is not shown again.\n  {bold(token.token)}"
    )


def listing(found: Tokens) -> str:
    rows = [
        (
            short(token.token_id),
            _user(token),
            _name(token),
            token.role,
            _scope(token),
            line(token.created_by or "", 20),
            _end(token),
        )
        for token in found.tokens
    ]
    headings = ("ID", "User", "Name", "Role", "Project", "Made by", "Ends")
    return table(headings, rows) if rows else "No tokens."


def revoked(token: Token) -> str:
    return f"Revoked token {short(token.token_id)} ({line(token.name)})."


def _user(token: Token) -> str:
    """Never cut short, since it is typed after --user."""
    return line(token.user or token.name, limits.NAME)


def _name(token: Token) -> str:
    origin = dim(f" (for hooks, from {token.parent_id[:8]})") if token.parent_id else ""
    return line(token.name, 30) + origin


def _scope(token: Token) -> str:
    return "every project" if token.project is None else line(token.project)


def _end(token: Token) -> str:
    if token.revoked_at:
        return f"revoked {when(token.revoked_at)}"
    return when(token.expires_at) if token.expires_at else "never"

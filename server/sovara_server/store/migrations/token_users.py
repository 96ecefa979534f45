"""Gives each token that was made before there were users a user of its own."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from sovara_server.corpus.ids import short
from sovara_server.corpus.user_names import appearance, with_ending
from sovara_server.store.sql import timestamp

_COLUMNS = "token_id name project_id expires_at revoked_at parent_id user_id user_name"
_TOKENS = sa.table("tokens", *map(sa.column, _COLUMNS.split()))


def give_tokens_users(connection: sa.Connection) -> None:
    """The user takes the token's ID, which is the author's ID on all of its work."""
    namesakes = defaultdict(list)
    for token in connection.execute(sa.select(_TOKENS).where(_TOKENS.c.parent_id.is_(None))):
        namesakes[appearance(token.name)].append(token)
    for group in namesakes.values():
        for token in group:
            name = token.name
            if any(_contests_name(other, token) for other in group):
                name = with_ending(name, short(token.token_id))
            family = sa.or_(
                _TOKENS.c.token_id == token.token_id, _TOKENS.c.parent_id == token.token_id
            )
            change = _TOKENS.update().where(family)
            connection.execute(change.values(user_id=token.token_id, user_name=name))


def _contests_name(other: sa.Row[Any], token: sa.Row[Any]) -> bool:
    """A token that works keeps its name from those that have ended."""
    if other is token or (_works(token) and not _works(other)):
        return False
    return token.project_id is None or other.project_id in (None, token.project_id)


def _works(token: sa.Row[Any]) -> bool:
    return token.revoked_at is None and (token.expires_at is None or token.expires_at > timestamp())

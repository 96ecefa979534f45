"""The random IDs of lessons, proposals, revisions and traces."""

import os

LENGTH = 16


def new_id() -> str:
    """Never digits alone, which could pass for a card number and be refused or redacted."""
    while True:
        made = os.urandom(LENGTH // 2).hex()
        if not made.isdigit():
            return made

"""Whoever adds a column must say what an erasure does with it."""

from sqlalchemy import Boolean, Float, Integer

from sovara_server.store import tables
from sovara_server.store.erasure_rules import RULES


def test_every_column_that_can_hold_text_has_exactly_one_rule():
    for table in tables.metadata.tables.values():
        assert table in RULES, f"Give {table.name} a rule in store/erasure_rules.py."
        rule = RULES[table]
        ruled = [rule.kept, rule.text, rule.json, rule.hashes, rule.derived, rule.cleared]
        columns = [c.name for c in table.c if not isinstance(c.type, Integer | Boolean | Float)]
        assert sorted(" ".join(ruled).split()) == sorted(columns), table.name

"""Part of migration 0002: one candidate for each wording.

Before it, similar rules were folded into one candidate, and all but the first wording were kept
only as its evidence. A candidate also held a copy of its first trace's evidence.
"""

import json
import secrets
from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from sovara_server.store.candidates import hash_of

_KEY = ("project_id", "candidate_id")
_candidates = sa.table("candidates", *map(sa.column, (*_KEY, "number", "state", "document")))
_evidence = sa.table("candidate_evidence", *map(sa.column, (*_KEY, "trace_id", "document")))


def unfold(connection: sa.Connection) -> None:
    sightings = defaultdict(list)
    for seen in connection.execute(sa.select(_evidence).order_by("trace_id")):
        sightings[seen.project_id, seen.candidate_id].append(seen)
    for row in connection.execute(sa.select(_candidates)).all():
        key = {"project_id": row.project_id, "candidate_id": row.candidate_id}
        by_rule = defaultdict(list)
        for seen in sightings[row.project_id, row.candidate_id]:
            by_rule[_hash(json.loads(seen.document))].append(seen)
        words = json.loads(row.document)
        rule_hash = _hash(words)
        own = by_rule.pop(rule_hash, [])
        if row.state == "dismissed":
            words = json.loads(own[0].document) if own else {}
        document = _document(words, row.candidate_id, rule_hash)
        connection.execute(_candidates.update().filter_by(**key).values(document=document))
        for other_hash, others in by_rule.items():
            # Undecided, whatever was decided on the first wording: nobody was shown this one.
            new_id = secrets.token_hex(len(row.candidate_id) // 2)
            document = _document(json.loads(others[0].document), row.candidate_id, other_hash)
            new = {"candidate_id": new_id, "number": row.number + 1, "state": "undecided"}
            connection.execute(_candidates.insert().values(key | new | {"document": document}))
            for seen in others:
                theirs = _evidence.update().filter_by(**key, trace_id=seen.trace_id)
                connection.execute(theirs.values(candidate_id=new_id))


def _hash(words: dict[str, Any]) -> str:
    return hash_of(words["rule"], words.get("when_to_use", ""))


def _document(words: dict[str, Any], group_id: str, rule_hash: str) -> str:
    kept = {name: words.get(name, "") for name in ("rule", "title", "when_to_use")}
    return json.dumps(kept | {"group_id": group_id, "rule_hash": rule_hash})

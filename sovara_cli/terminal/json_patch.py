"""A diff as an RFC 6902 patch of {"lessons": {ID: lesson}, "folders": {PATH: folder}}."""

from typing import Any

import jsonpatch
from jsonpointer import escape

from sovara_wire import codec
from sovara_wire.changes import LessonChange
from sovara_wire.proposals import Diff


def as_patch(diff: Diff) -> list[dict[str, Any]]:
    lessons = (change for change in diff.changes if isinstance(change, LessonChange))
    return [
        *({"op": "remove", "path": f"/folders/{escape(path)}"} for path in diff.folders_removed),
        *(
            {"op": "add", "path": f"/folders/{escape(path)}", "value": {"path": path}}
            for path in diff.folders_added
        ),
        *(operation for change in lessons for operation in _operations(change)),
    ]


def _operations(change: LessonChange) -> list[dict[str, Any]]:
    before, after = (
        codec.decode(codec.encode(side), dict[str, Any], "The diff") if side else None
        for side in (change.before, change.after)
    )
    place = f"/lessons/{change.lesson_id}"
    if before is None:
        return [{"op": "add", "path": place, "value": after}]
    if after is None:
        return [{"op": "remove", "path": place}]
    return [
        step | {key: place + step[key] for key in ("path", "from") if key in step}
        for step in jsonpatch.make_patch(before, after)
    ]

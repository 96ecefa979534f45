"""One lesson with an update applied: flags first, then an RFC 6902 patch."""

from typing import Any

import jsonpatch
import jsonpointer
from msgspec.structs import astuple, replace

from sovara_server.corpus import validation
from sovara_server.corpus.ids import quoted
from sovara_wire import codec, expiry, limits
from sovara_wire.edits import UpdateLesson
from sovara_wire.errors import Invalid, NotFound, over_limit
from sovara_wire.lesson_fields import EDITABLE_FIELDS
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.short_text import one_line

_LARGEST_LESSON = 4 * limits.MIB


def revised(lesson: Lesson, update: UpdateLesson) -> Lesson:
    lesson = replace(
        lesson,
        triggers=_without_triggers(lesson.triggers, set(update.remove_triggers)),
        examples=_without_examples(lesson.examples, update.remove_examples),
    )
    changed: dict[str, Any] = {}
    for field in EDITABLE_FIELDS:
        old, given = field.value_in(lesson), getattr(update, field.name)
        if given is None:
            continue
        if field.kind == "triggers":
            changed[field.name] = validation.unite_triggers(old, given)
        elif field.merge == "set":
            changed[field.name] = validation.unite(old, given)
        else:
            changed[field.name] = given
    lesson = replace(lesson, **changed)
    if update.patch:
        lesson = _patched(lesson, update.patch)
    expires_at = expiry.counted_from_now(lesson.expires_at)
    return validation.checked(replace(lesson, expires_at=expires_at))


def _without_examples(examples: tuple[str, ...], typed: tuple[str, ...]) -> tuple[str, ...]:
    unwanted = set(map(one_line, typed))
    if missing := unwanted.difference(examples):
        raise NotFound(f"The lesson has no example {quoted(min(missing))}.")
    return tuple(example for example in examples if example not in unwanted)


def _without_triggers(triggers: Triggers, unwanted: set[str]) -> Triggers:
    groups = astuple(triggers)
    if missing := unwanted.difference(*groups):
        raise NotFound(f"The lesson has no trigger {quoted(min(missing))}.")
    return Triggers(*(tuple(item for item in group if item not in unwanted) for group in groups))


def _patched(lesson: Lesson, patch: list[dict[str, Any]]) -> Lesson:
    if len(patch) > limits.PATCH_OPERATIONS:
        raise over_limit("The patch", len(patch), limits.PATCH_OPERATIONS, "operations")
    document = codec.decode(codec.encode(lesson), dict[str, Any], "The lesson")
    for number, operation in enumerate(patch, 1):
        document = _operate(document, operation, number)
        # Each `copy` can double the document.
        if operation["op"] == "copy" and (size := len(codec.encode(document))) > _LARGEST_LESSON:
            raise over_limit("The patched lesson", size, _LARGEST_LESSON, "bytes")
    patched = codec.convert(document, Lesson, "The patched lesson")
    if unknown := document.keys() - Lesson.__struct_fields__:
        raise Invalid(f"A lesson has no field {quoted(min(unknown))}.")
    if patched.lesson_id != lesson.lesson_id:
        raise Invalid("A patch can't change lesson_id.", field="lesson_id")
    return patched


def _operate(document: Any, operation: dict[str, Any], number: int) -> Any:
    try:
        return jsonpatch.apply_patch(document, [operation], in_place=True)
    except jsonpatch.JsonPatchTestFailed:
        reason = "its test failed"
    except jsonpatch.InvalidJsonPatch as error:
        reason = str(error)[:100]
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException):
        reason = "the lesson has nothing at that path"
    except (TypeError, ValueError, AttributeError, LookupError):
        reason = "it is not a valid operation there"
    except RecursionError:
        reason = "its value is nested too deeply"
    target = operation.get("path")
    where = f" on {quoted(target)}" if isinstance(target, str) else ""
    raise Invalid(f"Patch operation {number}{where} can't be applied: {reason}.")

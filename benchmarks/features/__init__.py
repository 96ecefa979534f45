"""Every command and page, as each interface calls it. The sweep takes them in this order."""

from importlib import import_module

from benchmarks.features.registry import FEATURES

__all__ = ["FEATURES", "NOT_SWEPT"]

# The later ones leave more behind, such as rule files' lessons and projects that extend this one.
for _module in ("lessons", "proposals", "learning", "assistants", "administration"):
    import_module(f"{__name__}.{_module}")

NOT_SWEPT = {
    "demo": "It makes a small project of its own, so no corpus affects it.",
    "learn reflect": "Its time is a language model's. The part `learning` runs it.",
    "server run": "It never ends. The part `searching` times its start.",
}
"""Commands and pages with no row, and why."""

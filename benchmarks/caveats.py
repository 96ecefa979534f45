"""What a reader must know of each part's figures: which data was seen, and what a peer lacks."""

_MEM0 = (
    "mem0 runs with sovara's embedder and its own BM25, and without these optional parts: "
    "spaCy (for entities and lemmas), a reranker, and a language model"
)
_SIGNALS = (
    "only partly held out: the signals, the constants and the floor's limits were chosen "
    "with the five sets of docs/performance.md and their everyday requests in view"
)

CAVEATS = {
    "publishing": [
        "git runs with feature.manyFiles, packed, and without automatic maintenance. It has no "
        "file-system monitor, no remote and no hooks, and by default it doesn't flush new objects "
        "to the disk, while sovara flushes each apply"
    ],
    "quality": [_MEM0, _SIGNALS],
    "sizes": ["not held out: it uses the weights that ship, which were fitted to the five sets"],
    "paraphrased": [
        _MEM0,
        "only partly held out: no weight was fitted to these sets, as the part `quality` shows, "
        "but a first run on them prompted one change of a signal",
    ],
    "examples": ["not held out: the examples' weights were chosen on the sets that have examples"],
    "conversations": [_SIGNALS, "the turns around a query were written with the code in view"],
    "long-requests": [_SIGNALS],
    "replay": ["not held out: the skill was revised after reading some of these tasks' misses"],
    "overlap": [
        "the check's rules and thresholds were chosen on tuning-blind and tuning-familiar",
        "the false alarms on clippy-errors are not held out: two rules were added after a run",
    ],
    "secrets": ["not held out: the search was tuned on these forms, and on the documented texts"],
}

"""The weights that turn a request's signals into probabilities. `scripts/calibrate` fits them."""

from importlib.resources import files

import msgspec
import numpy as np
from numpy.typing import NDArray

from sovara_server.search import wording

SUBJECT_SIGNALS = ("constant", "best_match", "project_size", "brevity", "close_meaning")
MATCH_SIGNALS = ("constant", "match", "behind_the_best", "ahead_of_the_second")
LESSON_SIGNALS = (*MATCH_SIGNALS, *wording.SIGNALS)


class Weights(msgspec.Struct, frozen=True):
    """Two logistic models, each with a weight for each of its signals."""

    subject: dict[str, float]
    lesson: dict[str, float]


class Calibration(msgspec.Struct, frozen=True):
    with_meaning: Weights
    keywords_alone: Weights

    def subject_weights(self, fluency: float) -> NDArray[np.float64]:
        pair = self.with_meaning.subject, self.keywords_alone.subject
        return _blended(SUBJECT_SIGNALS, fluency, *pair)

    def lesson_weights(self, fluency: float) -> NDArray[np.float64]:
        pair = self.with_meaning.lesson, self.keywords_alone.lesson
        return _blended(LESSON_SIGNALS, fluency, *pair)


def _blended(
    signals: tuple[str, ...], fluency: float, fluent: dict[str, float], other: dict[str, float]
) -> NDArray[np.float64]:
    return np.array([fluency * fluent[name] + (1 - fluency) * other[name] for name in signals])


FILE = files("sovara_server.search") / "calibration.json"
FITTED = msgspec.json.decode(FILE.read_bytes(), type=Calibration)

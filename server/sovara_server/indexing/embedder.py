"""Sentence embeddings from an ONNX model, on the CPU."""

import os
import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from sovara_server.indexing.model_files import ModelFiles, Pooling
from sovara_server.search import stopwords
from sovara_server.search.embeddings import Vector
from sovara_server.search.words import fold

MOST_TOKENS = 256
_WORDS = re.compile(r"[^\W\d_]{2,}")
_POOLINGS: dict[Pooling, Callable[[Vector], Vector]] = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "last": lambda states: states[-1],
}
# A text is read not at all if the model knows the first share of its letters or less, and in full
# from the second.
_UNREADABLE_SHARE, _READABLE_SHARE = 0.3, 0.6
_UNRELATED = (
    "The train leaves the station at noon.",
    "Whisk two eggs with a little sugar.",
    "Her library card expired last winter.",
    "Compile the module with debugging symbols.",
    "Glaciers carve valleys over thousands of years.",
    "Can you rename this variable?",
    "I would like to change my booking.",
    "Why does the build fail on Windows?",
    "Write a short poem about autumn.",
    "How much does delivery cost?",
    "Please summarise this report.",
    "My screen stays black after the update.",
    "Add a column to the table.",
    "What should I cook tonight?",
    "Explain how vaccines work.",
    "Reply politely to an angry customer.",
    "Never commit secrets to the repository.",
    "Ask a manager before giving a discount.",
    "Keep each function short and clear.",
    "Check the patient's date of birth.",
    "Use the brand's colours in every slide.",
)
# How close unrelated texts come by chance, above the baseline, in the model that the estimate of
# relevance was fitted with. Another model's baseline is set so that they come as close.
_CHANCE_CLOSENESS = 0.1995


class Embedder:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.model_id = files.model_id
        self._pool = _POOLINGS[files.pooling]
        options = onnxruntime.SessionOptions()
        # Requests run in parallel already, and one short text gains little from more threads.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        # The arena would keep all that the longest texts ever needed, and makes nothing faster.
        options.enable_cpu_mem_arena = False
        self._network = onnxruntime.InferenceSession(
            str(files.network), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [expected.name for expected in self._network.get_inputs()]
        tokenizer = Tokenizer.from_file(str(files.tokenizer))
        tokenizer.padding, tokenizer.truncation = None, Truncation(MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        # A token at a time, since the whole vocabulary would leave megabytes behind.
        size = self._tokenizer.get_vocab_size()
        tokens = filter(None, map(self._tokenizer.id_to_token, range(size)))
        self._english_only = sum(map(str.isascii, tokens)) > 0.8 * size
        # A search often comes for a lesson just saved, and a review asks each case twice.
        self._cached = lru_cache(maxsize=256)(self._embed)
        probes = np.array([self.embed(text) for text in _UNRELATED])
        self.dimensions: int = probes.shape[1]
        cosines = (probes @ probes.T)[np.triu_indices(len(probes), 1)]
        by_chance = float(cosines.mean() + 2 * cosines.std())
        self.baseline = (by_chance - _CHANCE_CLOSENESS) / (1 - _CHANCE_CLOSENESS)
        """The cosine that counts as no likeness at all."""

    def embed(self, text: str) -> Vector:
        return self._cached(text)

    def _embed(self, text: str) -> Vector:
        """One text a call: a quantised model's vectors would depend on the rest of a batch."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        inputs = {name: feed.get(name, np.zeros_like(ids)) for name in self._inputs}
        states = self._network.run(None, inputs)[0][0]
        vector: Vector = self._pool(states) if states.ndim > 1 else states
        return vector / max(np.linalg.norm(vector), np.float32(1e-9))

    def fluency(self, text: str) -> float:
        """From 0 to 1, how well the model reads this text.

        To an English model all texts in another language look alike, so its cosines would
        deliver unrelated lessons. Such a text has few words that are in its vocabulary, or
        has another language's stop words.
        """
        if not self._english_only:
            return 1.0
        words = _WORDS.findall(fold(text[:2_000]))
        foreign = sum(word in stopwords.OTHERS for word in words)
        english = sum(word in stopwords.ENGLISH for word in words)
        if foreign > max(english, len(words) / 8):
            return 0.0
        if english and english >= len(words) / 3 and not foreign:
            return 1.0
        known = (word for word in words if word.isascii() and self._knows(word))
        share = sum(map(len, known)) / max(sum(map(len, words)), 1)
        fluency = (share - _UNREADABLE_SHARE) / (_READABLE_SHARE - _UNREADABLE_SHARE)
        return min(max(fluency, 0.0), 1.0)

    def _knows(self, word: str) -> bool:
        """An unknown word falls apart into many tokens."""
        most_tokens = 2 if len(word) > 5 else 1
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) <= most_tokens

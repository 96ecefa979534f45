"""mem0 and plain BM25, set up to search the same lessons. mem0 gets sovara's own embedder."""

import logging
import os

from benchmarks.sets import new_embedder
from sovara_server.search.stopwords import ENGLISH


def mem0_environment(folder):
    return {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder / "mem0")}


def _text(lesson):
    return f"{lesson['title']}\n{lesson['when_to_use']}\n{lesson['content']}"


class SameEmbedder:
    def __init__(self):
        self._embedder = new_embedder()

    def embed(self, text, memory_action=None):
        return self._embedder.embed(text).tolist()

    def embed_batch(self, texts, memory_action=None):
        return [self.embed(text) for text in texts]


class Mem0:
    """In process, on its default store (embedded Qdrant), with its BM25 on and no LLM."""

    def __init__(self, folder, name):
        os.environ.update(mem0_environment(folder))
        logging.disable(logging.WARNING)
        from fastembed import SparseTextEmbedding
        from mem0 import Memory

        # It insists on building provider clients, which are never called.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        store = {"path": str(folder / f"qdrant-{name}"), "embedding_model_dims": 384}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": store},
                "llm": unused,
                "embedder": unused,
                "history_db_path": str(folder / f"history-{name}.db"),
            }
        )
        self._memory.embedding_model = SameEmbedder()
        sparse = folder / "bm25"
        sparse.mkdir(exist_ok=True)
        (sparse / "english.txt").write_text("\n".join(sorted(ENGLISH)))
        (sparse / "mock.file").touch()
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(sparse))
        self._memory.vector_store._bm25_encoder = encoder

    def add(self, lessons):
        for lesson in lessons:
            metadata = {"key": lesson.get("source_key")}
            self._memory.add(_text(lesson), user_id="team", infer=False, metadata=metadata)
        return self

    def search(self, query, **options):
        found = self._memory.search(query, top_k=10, filters={"user_id": "team"}, **options)
        return [(result.get("metadata") or {}).get("key") for result in found["results"]]


class Bm25:
    def __init__(self, lessons):
        import bm25s
        import Stemmer

        stemmer = Stemmer.Stemmer("english")
        self._tokens = lambda texts: bm25s.tokenize(
            texts, stopwords="en", stemmer=stemmer, show_progress=False
        )
        self._keys = [lesson["source_key"] for lesson in lessons]
        self._index = bm25s.BM25()
        self._index.index(self._tokens([_text(lesson) for lesson in lessons]), show_progress=False)

    def search(self, query):
        found, _ = self._index.retrieve(self._tokens([query]), k=10, show_progress=False)
        return [self._keys[position] for position in found[0]]

"""mem0 and plain BM25, set up to search the same lessons. mem0 gets sovara's own embedder.

mem0 runs without its optional spaCy, so it finds no entities and no lemmas.
"""

import logging
import os
import subprocess

from benchmarks.sets import new_embedder
from sovara_server.search.stopwords import ENGLISH

_TUNING = "-c enable_seqscan=off -c jit=off"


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
        self._open(folder, name, "qdrant", path=str(folder / f"qdrant-{name}"))
        from fastembed import SparseTextEmbedding

        sparse = folder / "bm25"
        sparse.mkdir(exist_ok=True)
        (sparse / "english.txt").write_text("\n".join(sorted(ENGLISH)))
        (sparse / "mock.file").touch()
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(sparse))
        self._memory.vector_store._bm25_encoder = encoder

    def _open(self, folder, name, provider, **store):
        os.environ.update(mem0_environment(folder))
        logging.disable(logging.WARNING)
        from mem0 import Memory

        # It insists on building provider clients, which are never called.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        store["embedding_model_dims"] = 384
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": provider, "config": store},
                "llm": unused,
                "embedder": unused,
                "history_db_path": str(folder / f"history-{name}.db"),
            }
        )
        self._memory.embedding_model = SameEmbedder()

    def add(self, lessons):
        for lesson in lessons:
            metadata = {"key": lesson.get("source_key")}
            self._memory.add(_text(lesson), user_id="team", infer=False, metadata=metadata)
        return self

    def search(self, query, **options):
        found = self.results(query, **options)
        return [(result.get("metadata") or {}).get("key") for result in found]

    def results(self, query, top_k=10, **options):
        found = self._memory.search(query, top_k=top_k, filters={"user_id": "team"}, **options)
        return found["results"]


class Mem0OnPgvector(Mem0):
    """In process, on PostgreSQL with `hnsw: true`, which is faster than its default store.

    PostgreSQL guesses that mem0's filter on the user keeps one row in 200, so it reads the whole
    table and leaves the HNSW index unused. `tuned` makes it use the index.
    """

    def __init__(self, folder, name, programs, url, *, tuned=False):
        from psycopg_pool import ConnectionPool

        self._programs, self._url = programs, url
        settings = {"autocommit": True, "options": _TUNING} if tuned else {}
        self._pool = ConnectionPool(url, min_size=1, max_size=1, open=True, kwargs=settings)
        self._open(folder, name, "pgvector", connection_pool=self._pool, hnsw=True)

    def fill(self, lessons, dump):
        """The lessons are added only if the file `dump` doesn't hold them from an earlier run."""
        if dump.exists():
            subprocess.run([self._programs / "pg_restore", "-d", self._url, dump], check=True)
        else:
            self.add(lessons)
            written = subprocess.check_output([self._programs / "pg_dump", "-Fc", self._url])
            dump.write_bytes(written)
        subprocess.run([self._programs / "vacuumdb", "-qz", self._url], check=True)

    def require_indexed(self, searches):
        """Fail unless each of its two indexes has served at least that many searches."""
        with self._pool.connection() as connection:
            connection.execute("SELECT pg_stat_force_next_flush()")
            rows = connection.execute("SELECT indexrelname, idx_scan FROM pg_stat_user_indexes")
            scans = dict(rows.fetchall())
        assert min(scans["mem0_hnsw_idx"], scans["mem0_text_lemmatized_idx"]) >= searches, scans

    def close(self):
        self._pool.close()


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

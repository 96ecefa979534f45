"""Labelled retrieval sets, searched in this process by the server's own code."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sovara_server.indexing import model_files
from sovara_server.indexing.embedder import Embedder
from sovara_server.search.calibration import FITTED
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import select
from sovara_wire.lessons import Lesson
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve


class LabelledSet(NamedTuple):
    folder: Path
    lessons: list[dict]
    queries: list[dict]

    @property
    def answerable(self):
        return [query for query in self.queries if query["relevant"]]


def read_lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]


def read_sets(folder):
    sets = {}
    for file in sorted(folder.glob("*/queries.jsonl")):
        lessons = read_lines(file.with_name("lessons.jsonl"))
        for lesson in lessons:
            lesson["source_key"] = lesson.pop("id")
        sets[file.parent.name] = LabelledSet(file.parent, lessons, read_lines(file))
    return sets


def new_embedder(name=model_files.DEFAULT_MODEL):
    return Embedder(model_files.on_disk(name) or model_files.download(name, lambda *_: None))


@cache
def load_embedder(name=model_files.DEFAULT_MODEL):
    """It remembers every vector, since each text is asked for many times."""
    embedder = new_embedder(name)
    embedder.embed = cache(embedder.embed)
    return embedder


class Searcher:
    """Without an embedder, it searches by keywords alone."""

    def __init__(self, lessons, embedder, calibration=FITTED):
        self.index = Index.of(
            msgspec.convert({"path": "", **each, "lesson_id": each["source_key"]}, Lesson)
            for each in lessons
        )
        self.embeddings, self._calibration = None, calibration
        if embedder:
            rows = self.index.table.vector_rows(
                0, self.index.size, lambda texts: np.array([*map(embedder.embed, texts)])
            )
            self.embeddings = Embeddings(embedder, rows)

    def hits(self, text=None, **options):
        request = msgspec.convert({"text": text, **options}, Retrieve)
        query = read_query(request, Settings())
        ranking = Ranking(self.index, query, self.embeddings, {}, calibration=self._calibration)
        return select(ranking, request).hits

    def ask(self, text=None, **options):
        return [hit.lesson_id for hit in self.hits(text, **options)]

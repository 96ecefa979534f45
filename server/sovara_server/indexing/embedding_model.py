"""The embedding model's life in a server process. Without it, retrieval uses keywords alone."""

import math
import threading
import time
from pathlib import Path

from sovara_server.indexing import model_files
from sovara_server.indexing.embedder import Embedder
from sovara_wire.retrieval import ModelState, ModelStatus

_SILENT_HUB_SECONDS = 3
_DOWNLOAD_WAIT_SECONDS = 30
_RETRY_SECONDS = 300


class Model:
    def __init__(self, name: str | None) -> None:
        """A hub model, a folder, or `none`. One already on disk starts loading at once."""
        self._name = name or model_files.DEFAULT_MODEL
        if (folder := Path(self._name).expanduser()).is_dir():
            self._name = str(folder.absolute())
        self._embedder: Embedder | None = None
        self._state: ModelState = "off"
        self._reason: str | None = None
        self._progress: tuple[int, int] | None = None
        self._since = 0.0
        self._changed = threading.Condition()
        if self._name.lower() != "none":
            self._start("loading")

    def status(self, *, fetch: bool = False) -> ModelStatus:
        """With `fetch`, a model that is not on disk starts to download."""
        with self._changed:
            self._changed.wait_for(lambda: self._state != "loading")
            due = self._state == "unavailable" and self._age() > _RETRY_SECONDS
            if fetch and (self._state == "not_downloaded" or due):
                self._start("downloading")
            received, total = self._progress or (0, 0)
            return ModelStatus(self._name, self._state, self._reason, received, total)

    @property
    def loaded_id(self) -> str | None:
        """None unless the model is ready. It never waits."""
        return self._embedder.model_id if self._embedder else None

    def embedder(self, until: float = math.inf) -> Embedder | None:
        """Waits for a download only while bytes are arriving, and not for long."""
        if self._embedder is None and self._state != "off":
            with self._changed:
                self.status(fetch=True)
                while self._state == "downloading" and (left := self._seconds_left(until)) > 0:
                    self._changed.wait(left)
        return self._embedder

    def _seconds_left(self, until: float) -> float:
        allowed = _DOWNLOAD_WAIT_SECONDS if self._progress else _SILENT_HUB_SECONDS
        return min(allowed - self._age(), until - time.monotonic())

    def _age(self) -> float:
        return time.monotonic() - self._since

    def _start(self, state: ModelState) -> None:
        self._state, self._since, self._progress = state, time.monotonic(), None
        threading.Thread(target=self._load, args=[state == "downloading"], daemon=True).start()

    def _load(self, download: bool) -> None:
        state: ModelState
        try:
            files = model_files.on_disk(self._name)
            if files is None and download:
                files = model_files.download(self._name, self._note_progress)
            elif files is None:
                model_files.prepare_download()
            self._embedder = Embedder(files) if files else None
            state, reason = "ready" if files else "not_downloaded", None
        except Exception as error:  # The hub, the runtime and the tokenizer each have their own.
            state, reason = "unavailable", (str(error).strip() or repr(error)).splitlines()[0][:200]
        with self._changed:
            self._state, self._reason, self._since = state, reason, time.monotonic()
            self._changed.notify_all()

    def _note_progress(self, received: int, total: int) -> None:
        self._progress = received, total

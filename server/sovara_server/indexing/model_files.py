"""Getting an embedding model's files, from a folder or from Hugging Face, and checking them."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_SNAPSHOT = f"models--{DEFAULT_MODEL.replace('/', '--')}/snapshots/{_DEFAULT_REVISION}"
_DEFAULT_CHECKSUMS = {
    "model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_NETWORK_NAMES = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_TOKENIZER_NAME = "tokenizer.json"
_POOLING_NAME = "1_Pooling/config.json"
Pooling = Literal["mean", "cls", "max", "last"]
# By the names of Sentence Transformers. Scaling by length makes no difference to a cosine.
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_sqrt_len": "mean",
    "cls": "cls",
    "max": "max",
    "lasttoken": "last",
}
_CHUNK_BYTES = 128 * 1024
OnProgress = Callable[[int, int], None]


class ModelUnavailable(Exception):
    pass


class ModelFiles(NamedTuple):
    network: Path
    tokenizer: Path
    pooling: Pooling
    """How the vectors of a text's tokens become one."""
    model_id: str
    """From the files' bytes and the pooling, so that vectors of two models can never share it."""


def on_disk(name: str) -> ModelFiles | None:
    """Without the network. None when the hub's cache lacks the model, or holds a damaged copy."""
    return _in_folder(name) if Path(name).is_absolute() else _in_hub_cache(name)


def _in_folder(folder: str) -> ModelFiles:
    def locate(file: str) -> Path | None:
        path = Path(folder, file)
        return path if path.is_file() else None

    found = _find(folder, locate)
    if found is None:
        raise ModelUnavailable(f"{folder} has no model.onnx with a tokenizer.json")
    return _described(folder, *found)


def _in_hub_cache(name: str) -> ModelFiles | None:
    def look_up(file: str) -> object:
        """A path, a sentinel if the hub has no such file, or None if it was never asked."""
        if name == DEFAULT_MODEL:
            # The hub's own search takes 0.1 s and 14 MB to import. Its layout is documented.
            path = Path(_hub().constants.HF_HUB_CACHE, _DEFAULT_SNAPSHOT, file)
            return str(path) if path.is_file() else None
        return _hub().try_to_load_from_cache(name, file, revision=_revision(name))

    def locate(file: str) -> Path | None:
        path = look_up(file)
        return Path(path) if isinstance(path, str) else None

    found = _find(name, locate)
    if found is None or (name != DEFAULT_MODEL and look_up(_POOLING_NAME) is None):
        return None
    for path in filter(None, found):
        # The first link leads to a name that is the hub's checksum. A second one may lead on to
        # a store that is shared between models, whose names are Xet hashes.
        recorded = path.readlink().name if path.is_symlink() else None
        if not _matches(path, _pinned(name, path) or recorded):
            return None
    return _described(name, *found)


def prepare_download() -> None:
    """Import the hub's client, so that the time this takes is not mistaken for a silent hub."""
    _hub()
    import huggingface_hub.file_download  # noqa: F401


def download(name: str, on_progress: OnProgress) -> ModelFiles:
    hub = _hub()
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from tqdm import tqdm

    # Progress comes once a chunk, and the hub's own would make a slow download look stalled.
    hub.constants.DOWNLOAD_CHUNK_SIZE = _CHUNK_BYTES

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, **settings: Any) -> None:
            super().__init__(**settings | {"disable": True})
            self.update(0)

        def update(self, n: int = 1) -> None:
            self.n += n
            on_progress(self.n, self.total or 0)

    class SmallFileProgress(Progress):
        """With no total, so that a bar fills only once, for the network."""

        def update(self, n: int = 1) -> None:
            self.n += n
            on_progress(self.n, 0)

    def fetch(file: str) -> Path | None:
        get = partial(
            hub.hf_hub_download,
            name,
            file,
            revision=_revision(name),
            tqdm_class=Progress if file in _NETWORK_NAMES else SmallFileProgress,
        )
        try:
            path = Path(get())
        except RemoteEntryNotFoundError:
            return None
        checksum = _pinned(name, path) or hub.get_hf_file_metadata(hub.hf_hub_url(name, file)).etag
        if _matches(path, checksum):
            return path
        path = Path(get(force_download=True))
        if _matches(path, checksum):
            return path
        # A cache without links records no checksum, so the next start would trust the file.
        path.unlink()
        raise ModelUnavailable(f"its {file} doesn't match its checksum")

    found = _find(name, fetch)
    if found is None:
        raise ModelUnavailable("it has no ONNX file with a tokenizer.json")
    return _described(name, *found)


def _find(name: str, locate: Callable[[str], Path | None]) -> tuple[Path, Path, Path | None] | None:
    """The network, the tokenizer, and the pooling's settings if the model has any."""
    networks = _NETWORK_NAMES[:1] if name == DEFAULT_MODEL else _NETWORK_NAMES
    tokenizer = locate(_TOKENIZER_NAME)
    network = tokenizer and next(filter(None, map(locate, networks)), None)
    if not (network and tokenizer):
        return None
    return network, tokenizer, None if name == DEFAULT_MODEL else locate(_POOLING_NAME)


def _matches(path: Path, checksum: str | None) -> bool:
    """The hub gives the SHA-256 of a large file, and the git hash of a small one."""
    if checksum is None or not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", checksum):
        return True
    if len(checksum) == 40:
        from huggingface_hub.utils.sha import git_hash

        return checksum == git_hash(path.read_bytes())
    return checksum == _sha256(path)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _described(name: str, network: Path, tokenizer: Path, pooling_file: Path | None) -> ModelFiles:
    """Of files that have been checked."""
    pooling = _read_pooling(pooling_file) if pooling_file else "mean"
    # Stored vectors of mean pooling are filed under the two checksums alone.
    checksums = [_pinned(name, path) or _sha256(path) for path in (network, tokenizer)]
    identity = "".join(checksums) + ("" if pooling == "mean" else pooling)
    model_id = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return ModelFiles(network, tokenizer, pooling, model_id)


def _read_pooling(path: Path) -> Pooling:
    """The file names the mode, or has a flag for each, such as `pooling_mode_cls_token`."""
    try:
        config = json.loads(path.read_bytes())
        flagged = [
            re.sub(r"^pooling_mode_|_tokens?$", "", key)
            for key, value in config.items()
            if key.startswith("pooling_mode_") and value
        ]
        modes = config.get("pooling_mode") or flagged
        mode = modes if isinstance(modes, str) else " and ".join(modes)
    except (ValueError, AttributeError, TypeError) as error:
        raise ModelUnavailable(f"its {_POOLING_NAME} is unreadable") from error
    if mode not in _POOLINGS:
        raise ModelUnavailable(f"its pooling ({mode or 'none'}) is not supported")
    return _POOLINGS[mode]


def _pinned(name: str, path: Path) -> str | None:
    return _DEFAULT_CHECKSUMS[path.name] if name == DEFAULT_MODEL else None


def _revision(name: str) -> str | None:
    return _DEFAULT_REVISION if name == DEFAULT_MODEL else None


def _hub() -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants

    return huggingface_hub

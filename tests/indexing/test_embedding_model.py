"""The embedding model: what it adds, how it is fetched, and life without it."""

import hashlib
import json
import re
import shutil
import socket
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store
from sqlalchemy import func, select

from sovara_cli.terminal.progress import follow_download
from sovara_server.indexing import model_files
from sovara_server.indexing.embedder import Embedder
from sovara_server.store.database import Database
from sovara_server.store.tables import vectors
from tests.support.corpus import Project, numbered
from tests.support.servers import Server, clean_environment, wait_until
from tests.support.serving import in_background
from tests.support.terminal import spawn

REFUNDS = ("Refund window", "Refunds close after 30 days.", "A customer asks for a refund")
PARAPHRASE = "The buyer wants their money back"


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files` as Hugging Face does."""

    def do_HEAD(self):
        self.server.agents.append(self.headers["User-Agent"])
        name = self.path.split("/", 5)[-1]
        self.body = self.server.files.get(name, b"")
        self.send_response(200 if self.body else 404)
        self.send_header("X-Error-Code", "" if self.body else "EntryNotFound")
        self.send_header("X-Repo-Commit", "751bff37182d3f1213fa05d7196b954e230abad9")
        self.send_header("ETag", self.server.checksums.get(name, "none"))
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        for start in range(0, len(self.body), 500_000):
            self.wfile.write(self.body[start : start + 500_000])
            time.sleep(self.server.pause)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(model_folder):
    with in_background(ThreadingHTTPServer(("127.0.0.1", 0), Hub)) as mock:
        names = ("tokenizer.json", "onnx/model_quantized.onnx")
        mock.files = {name: (model_folder / name).read_bytes() for name in names}
        mock.checksums = {k: hashlib.sha256(data).hexdigest() for k, data in mock.files.items()}
        mock.agents, mock.pause = [], 0
        yield mock


def hub_environment(folder, port):
    return {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HOME": folder / "hub",
        "HF_HUB_CACHE": folder / "hub",
        "HF_HUB_OFFLINE": "0",
        "NO_PROXY": "127.0.0.1",
    }


def stored_vectors(server):
    with Database(server.database).read() as connection:
        counts = select(vectors.c.model_id, func.count()).group_by(vectors.c.model_id)
        return sorted(count for _, count in connection.execute(counts))


def test_meaning_finds_what_keywords_cannot(project, model_server):
    with_model = Project.new(model_server.client())
    for each in (project, with_model):
        each.publish(*REFUNDS)

    plain, full = project.retrieve(PARAPHRASE), with_model.retrieve(PARAPHRASE)

    assert (plain.lessons, plain.keywords_only) == ([], True)
    assert ([hit.title for hit in full.lessons], full.notices) == (["Refund window"], [])


def test_first_use_downloads_without_telemetry_and_a_damaged_copy_heals(tmp_path, hub):
    environment = hub_environment(tmp_path, hub.server_port)
    with Server(tmp_path, SOVARA_EMBEDDING_MODEL="", **environment) as server:
        project = Project.new(server.client())
        assert (project.status().model.state, hub.agents) == ("not_downloaded", [])
        project.publish(*REFUNDS)

        assert project.titles(PARAPHRASE) == ["Refund window"]
        assert project.status().model.received_bytes == len(hub.files["onnx/model_quantized.onnx"])
        assert not any("torch" in agent or "agent/" in agent for agent in hub.agents)

        (network,) = (tmp_path / "hub").rglob("model_quantized.onnx")
        network.write_bytes(b"damaged")
        server.restart()
        assert project.titles(PARAPHRASE) == ["Refund window"]


def test_the_bar_fills_once_in_small_steps_on_one_line(tmp_path, hub, capsys, monkeypatch):
    hub.pause = 0.05
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    environment = hub_environment(tmp_path, hub.server_port)
    with Server(tmp_path, SOVARA_EMBEDDING_MODEL="", **environment) as server:
        follow_download(server.client().fetch_model)

    frames = re.findall(r"(Downloading[^\r]*?(\d+)%)", capsys.readouterr().err)
    percents = [int(percent) for _, percent in frames]
    assert percents == sorted(percents) and percents[-1] == 100
    assert len(set(percents)) > 5
    assert max(len(frame) for frame, _ in frames) < 60


@pytest.mark.parametrize("model", ["", "someone/another-model"])
def test_a_download_with_the_wrong_checksum_is_never_used(tmp_path, hub, model):
    hub.files["onnx/model_quantized.onnx"] += b"\0"
    environment = hub_environment(tmp_path, hub.server_port)
    with Server(tmp_path, SOVARA_EMBEDDING_MODEL=model, **environment) as server:
        project = Project.new(server.client())
        project.publish(*REFUNDS)

        answer = project.retrieve("refund")

        assert (len(answer.lessons), answer.keywords_only) == (1, True)
        assert "checksum" in answer.notices[0]
        assert project.status().model.state == "unavailable"


def add_pooling(hub, **config):
    """As a small file that git holds, whose ETag is its git hash."""
    data = hub.files["1_Pooling/config.json"] = json.dumps(config).encode()
    git_hash = hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()
    hub.checksums["1_Pooling/config.json"] = git_hash


def fetch_another(folder, hub, **environment):
    """Its pooling and ID, from a new process, as the hub's client reads its settings once."""
    script = """
from sovara_server.indexing.model_files import download, on_disk
files = on_disk("someone/other") or download("someone/other", lambda *_: None)
print(files.pooling, files.model_id)
"""
    environment = clean_environment(**hub_environment(folder, hub.server_port) | environment)
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, text=True, capture_output=True
    )
    return done.stdout.strip() or done.stderr


def test_another_model_in_the_shared_xet_store_is_accepted_offline(tmp_path, hub):
    add_pooling(hub, pooling_mode_cls_token=True, pooling_mode_mean_tokens=False)
    first = fetch_another(tmp_path, hub)
    (network,) = (tmp_path / "hub").rglob("model_quantized.onnx")
    blob = network.resolve()
    assert publish_blob_to_shared_store(
        blob_path=str(blob),
        xet_hash="ab" * 32,
        cache_dir=tmp_path / "hub",
        expected_size=blob.stat().st_size,
    )

    assert network.resolve().name == "ab" * 32
    assert fetch_another(tmp_path, hub, HF_HUB_OFFLINE="1") == first
    assert first.startswith("cls ")
    network.write_bytes(b"damaged")
    assert fetch_another(tmp_path, hub) == first


def test_a_cache_without_links_never_keeps_a_wrong_download(tmp_path, hub):
    add_pooling(hub, pooling_mode="cls")
    hub.files["1_Pooling/config.json"] = b'{"pooling_mode": "max"}'

    for _ in range(2):
        assert "checksum" in fetch_another(tmp_path, hub, HF_HUB_DISABLE_SYMLINKS="1")


def test_pooling_is_read_from_the_models_files(tmp_path, model_folder):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    (folder / "1_Pooling").mkdir(exist_ok=True)

    def files_with(**config):
        (folder / "1_Pooling/config.json").write_text(json.dumps(config))
        return model_files.on_disk(str(folder))

    mean = files_with(pooling_mode_mean_tokens=True, pooling_mode_cls_token=False)
    first = files_with(pooling_mode_mean_tokens=False, pooling_mode_cls_token=True)
    # Stored vectors are filed under this ID.
    assert (
        mean.model_id
        == model_files.on_disk(model_files.DEFAULT_MODEL).model_id
        == "302b999bf2ad47ae"
    )
    assert first.model_id == files_with(pooling_mode="cls").model_id != mean.model_id

    embedder = Embedder(first)
    ids = np.array([embedder._tokenizer.encode(PARAPHRASE).ids])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    state = embedder._network.run(None, inputs)[0][0][0]
    assert embedder.embed(PARAPHRASE) == pytest.approx(state / np.linalg.norm(state))
    with pytest.raises(model_files.ModelUnavailable, match="pooling"):
        files_with(pooling_mode=["cls", "mean"])


def test_a_silent_hub_leaves_keywords_working(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = hub_environment(tmp_path, silent.getsockname()[1])
        with Server(tmp_path, SOVARA_EMBEDDING_MODEL="", **environment) as server:
            project = Project.new(server.client())
            project.publish(*REFUNDS)

            started = time.monotonic()
            follow_download(project.client.fetch_model)
            answer = project.retrieve("refund")

            assert time.monotonic() - started < 8
            assert [hit.title for hit in answer.lessons] == ["Refund window"]
            assert "keywords alone" in answer.notices[0]


def test_vectors_are_made_when_saved_and_never_mix_between_models(tmp_path, model_folder):
    other = shutil.copytree(model_folder, tmp_path / "other")
    tokenizer = json.loads((other / "tokenizer.json").read_text())
    words = tokenizer["model"]["vocab"]
    words["money"], words["granite"] = words["granite"], words["money"]
    (other / "tokenizer.json").write_text(json.dumps(tokenizer))
    with Server(tmp_path, SOVARA_EMBEDDING_MODEL=model_folder) as server:
        project = Project.new(server.client())
        project.publish_all(numbered(3))
        assert stored_vectors(server) == [3]
        saved = project.propose("Money", "Count the money.", "Money is short")
        wait_until(lambda: stored_vectors(server) == [4])
        project.land(saved)
        before = project.retrieve("granite", min_score=0).lessons

        assert server.restart() and project.retrieve("granite", min_score=0).lessons == before
        server.environment["SOVARA_EMBEDDING_MODEL"] = str(other)
        server.restart()

        assert project.titles("cash") != ["Money"]
        assert project.titles("stone rock marble", min_score=0)[0] == "Money"
        assert stored_vectors(server) == [4, 4]


def test_the_local_server_reads_its_file_and_says_what_it_ignores(terminal, home, monkeypatch):
    assert terminal("server config embedding-model none")["embedding_model"] == "none"
    monkeypatch.setenv("SOVARA_EMBEDDING_MODEL", "someone/another-model")

    outcome = terminal("status")
    assert outcome["model"]["state"] == "off"
    assert "SOVARA_EMBEDDING_MODEL is not used" in outcome.stderr

    terminal("server config embedding_model", home.path)
    status = spawn("status", SOVARA_HOME=home.path, SOVARA_OUTPUT="text").stdout
    assert "has no model.onnx" in status and "keywords alone" in status
    assert terminal("server config embedding_model --unset")["embedding_model"] is None
    assert "no server setting" in terminal("server config colour red").error["message"]


def test_telemetry_is_off_before_either_library_is_imported(model_folder):
    script = """
import os, sys
seen = {}
class Watch:
    def find_spec(self, name, *_):
        switch = {"onnxruntime": "ORT", "huggingface_hub": "HF_HUB"}.get(name)
        if switch:
            seen.setdefault(name, os.environ.get(switch + "_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Watch())
import sovara_server.api.app
from sovara_server.indexing.embedding_model import Model
print(Model(None).status().state, sorted(seen.items()))
"""
    environment = clean_environment(ORT_DISABLE_TELEMETRY=0, HF_HUB_DISABLE_TELEMETRY=0)

    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    assert output.strip() == "ready [('huggingface_hub', '1'), ('onnxruntime', '1')]"

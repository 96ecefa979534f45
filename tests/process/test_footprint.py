"""What the local server loads, and what it lets go of."""

import subprocess
import sys

from sovara_server.process import memory
from sovara_wire.credentials import credentials
from sovara_wire.detection.scanner import RULES
from tests.support.credentials import fake_credentials

START = """
import sys
from sovara_server.api.routes import ROUTES
from sovara_server.indexing import model_files
from sovara_server.process import local_worker

model_files.on_disk(model_files.DEFAULT_MODEL)
next(route for route in ROUTES if route.name == "retrieve").service
print(*sys.modules)
"""
NOT_FOR_A_FIRST_PROMPT = {
    *("alembic", "httpx", "huggingface_hub.file_download", "jinja2", "kingfisher_sdk"),
    *("markdown_it", "sqlalchemy.dialects.postgresql", "sovara_server.learning"),
    *("sovara_server.review", "sovara_server.sync", "sovara_server.web"),
}


def test_a_first_prompt_waits_for_no_import_that_it_does_not_need(model_folder):
    imported = set(subprocess.check_output([sys.executable, "-c", START], text=True).split())

    assert "sovara_server.deliveries.retrieving" in imported
    assert imported & NOT_FOR_A_FIRST_PROMPT == set()


def test_the_scanner_is_unloaded_once_idle_and_then_finds_the_same(monkeypatch):
    text = "\n".join(map(str, fake_credentials().values()))
    found, loaded = list(credentials(text)), RULES.scanner()
    memory.release_unused(has_worked=True)
    assert RULES.scanner() is loaded

    monkeypatch.setattr(memory, "SCANNER_IDLE_SECONDS", 0)
    memory.release_unused(has_worked=False)

    has_cache = loaded.rules.cache_status != "bypassed"
    assert (RULES.scanner() is not loaded) == has_cache
    assert found
    assert list(credentials(text)) == found

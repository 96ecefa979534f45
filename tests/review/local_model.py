"""One review by a real model under llama.cpp. It proves the wiring, not the quality."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from sovara_cli.terminal import reviews
from sovara_wire.errors import ModelFailed
from tests.review import smol_lm
from tests.support.corpus import Project
from tests.support.servers import Server, free_port, wait_until


@contextmanager
def llama_server(weights, log):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["llama-server", "--model", weights, "--host", "127.0.0.1", "--port", str(port)]
    # Without a penalty, so small a model can repeat itself until it is cut off.
    sampling = ["--ctx-size", "4096", "--temp", "0", "--repeat-penalty", "1.2"]

    def is_ready():
        if process.poll() is not None:
            sys.exit(f"llama-server stopped:\n{log.read_text()[-2_000:]}")
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success
        return False

    with log.open("wb") as output:
        process = subprocess.Popen([*command, *sampling], stdout=output, stderr=output)
    try:
        wait_until(is_ready, 120)
        yield f"{url}/v1"
    finally:
        process.kill()
        process.wait()


def review_with(weights, folder):
    with llama_server(weights, folder / "llama.log") as url:
        model = {"SOVARA_MODEL": f"openai:{weights.stem}", "SOVARA_MODEL_BASE_URL": url}
        with Server(folder, **model, OPENAI_API_KEY="none") as server, server.client() as client:
            project, when_to_use = Project.new(client), "A customer wants money back"
            project.publish("Old limit", "Escalate refunds above $200.", when_to_use)
            saved = project.propose("New limit", "Escalate refunds above $500.", when_to_use)
            return project.review(saved.proposal_id)


def main():
    parser = argparse.ArgumentParser(prog="scripts/local-model", description=__doc__)
    parser.add_argument("gguf", nargs="?", type=Path, help=f"Default: {smol_lm.NAME}.")
    weights = parser.parse_args().gguf
    if shutil.which("llama-server") is None:
        sys.exit("llama-server is not on the PATH. Install llama.cpp.")
    with tempfile.TemporaryDirectory(prefix="sovara-model-") as scratch:
        if weights is None:
            smol_lm.write_gguf(weights := Path(scratch, "smol-lm.gguf"))
        try:
            review = review_with(weights, Path(scratch))
        except ModelFailed as error:
            sys.exit(error.message)
    print(reviews.review(review), *review.model_review.feedback, sep="\n")
    if review.model_review.status != "ran" or not review.model_review.model.output_tokens:
        sys.exit("The model gave no review.")


if __name__ == "__main__":
    main()

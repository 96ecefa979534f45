"""A disk small enough to fill."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def small_disk(folder):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", folder]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("a small file system can't be mounted here")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    """Returns the file to delete to make room again."""
    spare = disk / "spare"
    with spare.open("ab") as file:
        file.write(bytes(shutil.disk_usage(disk).free - leaving))
    return spare

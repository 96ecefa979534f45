"""A private PostgreSQL cluster, and a pooler in front of it, on free loopback ports."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import make_url

from tests.support.servers import free_port, wait_until

# Neither PostgreSQL nor PgBouncer will run as root.
USER = "nobody" if os.geteuid() == 0 else None


def programs():
    """The folder that has `initdb`, or None. Debian keeps it off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else []
    found += sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    return found[0].parent if found else None


class Cluster:
    def __init__(self, program_folder=None):
        self.programs = program_folder or programs()
        self.folder = Path(tempfile.mkdtemp(prefix="sovara-postgres-"))
        self.port, self.password = free_port(), secrets.token_hex(8)
        (self.folder / "password").write_text(self.password)
        if USER:
            shutil.chown(self.folder, USER)
        self._run(
            *("initdb", "-D", "data", "-U", "sovara", "--pwfile", "password"),
            *("--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync"),
        )

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)
        return self

    def stop(self, mode="fast"):
        """`immediate` is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", mode)

    def new_database(self, options="LOCALE_PROVIDER icu ICU_LOCALE 'en'"):
        """Sorted as a language sorts, as most are, so that no query can rely on byte order."""
        import psycopg

        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            try:
                connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
            except (psycopg.errors.SyntaxError, psycopg.errors.FeatureNotSupported):
                connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, name):
        return f"postgresql://sovara:{self.password}@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=USER, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)


@contextmanager
def pooler(database, mode):
    """PgBouncer, with fewer connections to `database` than a server opens. Yields its URL."""
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    if program is None:
        import pytest  # The benchmark and the soak use this module without it.

        if os.environ.get("CI"):
            pytest.fail("PgBouncer is not installed")
        pytest.skip("PgBouncer is not installed")
    url, port = make_url(database), free_port()

    def is_listening():
        assert process.poll() is None, Path(folder, "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory(prefix="sovara-pooler-") as folder:
        if USER:
            shutil.chown(folder, USER)
        Path(folder, "users").write_text(f'"{url.username}" "{url.password}"\n')
        Path(folder, "pooler.ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\nlogfile = log\n"
            f"pool_mode = {mode}\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "-q", "pooler.ini"], cwd=folder, user=USER) as process:
            try:
                wait_until(is_listening)
                yield url.set(port=port).render_as_string(hide_password=False)
            finally:
                process.kill()

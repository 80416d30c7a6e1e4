import os
import socket
import subprocess
import sys

import pytest

from gpsserve.serving.local import local_server
from tests.serving.support import Caller, eventually, records_request, save_random
from tests.support.command import run_command
from tests.support.random_models import random_columns


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", dict(os.environ))  # the command sets some variables
    for name in ("one", "two", "bad"):
        (tmp_path / name).mkdir()
        save_random(tmp_path / name / "a.grv", 0)
    (tmp_path / "bad" / "b.grv").write_text("no grove")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.grv", "absent.grv"),
        ("bad", "b.grv' is not a gpsserve grove"),
        ("one two/a.grv", "would both be the grove 'a'"),
        ("one --host 0.0.0.0", "--behind-proxy"),
        ("one --tls-cert one/a.grv", "both --tls-cert and --tls-key"),
        ("one --tls-cert one/a.grv --tls-key one/a.grv", "not a certificate and its key"),
        ("one --client-ca one/a.grv", "--client-ca needs TLS"),
        ("one --token-file absent", "Cannot read"),
        ("one --token-file one/a.grv", "one token a line"),
        ("one --workers 0", "--workers"),
        ("one --reload-every nan", "--reload-every"),
    ],
)
def test_a_mistake_gets_a_message(folder, arguments, cause):
    outcome = run_command("serve", "--port", 0, *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_it_listens_on_loopback_and_a_file_named_twice_is_one_grove(tmp_path):
    save_random(tmp_path / "a.grv", 0)
    with (
        local_server(tmp_path, tmp_path / "a.grv", "--metrics-port", 0) as server,
        Caller(server.address) as caller,
    ):
        assert server.address.startswith("127.0.0.1:") and server.metrics_url.startswith("http://127.0.0.1:")
        assert [grove.name for grove in caller.ListGroves(b"").groves] == ["a"]


@pytest.mark.parametrize("workers", [1, 2] if sys.platform == "linux" else [1])
def test_the_port_opens_only_once_the_grove_can_answer(tmp_path, workers):
    save_random(tmp_path / "a.grv", 0, term_count=20_000)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "gpsserve",
        "serve",
        tmp_path,
        "--port",
        str(port),
        "--workers",
        str(workers),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: accepts(port), 30)
            with Caller(f"127.0.0.1:{port}") as caller:
                assert [grove.name for grove in caller.ListGroves(b"", timeout=10).groves] == ["a"]
        finally:
            process.terminate()


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_server_loads_no_library_of_training_or_tables(tmp_path, monkeypatch):
    model = save_random(tmp_path / "a.grv", 0)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with local_server(tmp_path, "--metrics-port", 0) as server, Caller(server.address) as caller:
        caller.Score(records_request("a", random_columns(model, 0)))
        loaded = {line.rpartition("|")[2].strip() for line in server.log_file.read_text().splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"pandas", "pyarrow", "scipy", "numba", "gpsserve.tables"}


def test_a_name_for_loopback_is_loopback(tmp_path):
    save_random(tmp_path / "a.grv", 0)
    with local_server(tmp_path, "--host", "localhost") as server, Caller(server.address) as caller:
        assert caller.ListGroves(b"").groves

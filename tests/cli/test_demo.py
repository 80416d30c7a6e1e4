import re
import socket

import pytest

from tests.support.command import run_command


def test_the_demo_does_the_main_job_and_stops_its_server(tmp_path):
    status, out, _ = run_command("demo", "-o", tmp_path / "new")
    assert status == 0
    assert {".grv", ".sas", ".c", ".java", ".pmml", ".sql", ".html"} <= {
        path.suffix for path in (tmp_path / "new").iterdir()
    }
    [port] = re.findall(r"gRPC server on 127.0.0.1:(\d+) +largest difference 0\n", out)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def test_the_demo_leaves_a_users_own_files_alone(tmp_path):
    (tmp_path / "diabetes.csv").write_text("mine")
    status, _, err = run_command("demo", "-o", tmp_path)
    assert (status, (tmp_path / "diabetes.csv").read_text()) == (2, "mine")
    assert "Name another folder" in err

"""The examples of docs/serving.md, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import gpsserve
from gpsserve.serving.local import local_server
from tests.support.data import boston
from tests.support.needs import ROOT, need_program


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    model = gpsserve.train(boston(), "MV").select(size=3)
    model.save(folder / "boston.grv")
    houses = pd.DataFrame({"RM": [6.5, 5.9], "PT": [15.3, 20.2], "LSTAT": [4.98, None]})
    with local_server(folder) as server:
        text = (ROOT / "docs/serving.md").read_text().replace("127.0.0.1:50051", server.address)
        examples = dict(re.findall(r"^## ([^\n]+)\n(?:(?!^## ).)*?^```\w+\n(.*?)^```", text, re.M | re.S))
        yield SimpleNamespace(examples=examples, model=model, responses=model.predict(houses).tolist())


def run_shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = [need_program("sh"), "-ec", script], {**os.environ, "PATH": path}
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.parametrize("section", ["Python", "tritonclient"])
def test_python_examples(manual, capsys, section):
    exec(manual.examples[section], {})
    assert capsys.readouterr().out.splitlines()[-1] == str(manual.responses)


def test_grpcurl_needs_no_proto_file(manual, tmp_path):
    need_program("grpcurl")
    output = run_shell(manual.examples["grpcurl"], tmp_path)
    assert {"gpsserve.v1.Scoring", "inference.GRPCInferenceService"} <= set(output.splitlines())
    assert '"SERVING"' in output and manual.model.fingerprint in output
    assert list(map(float, re.findall(r'"response": ([\d.]+)', output))) == manual.responses


def test_stubs_can_be_made_from_the_shipped_proto(manual, tmp_path):
    run_shell(manual.examples["Other languages"], tmp_path)
    assert "class ScoringStub" in next(tmp_path.rglob("scoring_pb2_grpc.py")).read_text()

import subprocess
import sys

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from gpsserve.files import shipped_folder

SOURCES = ["gpsserve/v1/scoring.proto", "inference.proto"]


def test_the_compiled_descriptors_are_current(tmp_path):
    folder, command = shipped_folder("protos"), [sys.executable, "-m", "grpc_tools.protoc", "-I.", *SOURCES]
    subprocess.run([*command, f"--descriptor_set_out={tmp_path / 'fresh'}"], cwd=folder, check=True)
    fresh, shipped = (
        FileDescriptorSet.FromString(file.read_bytes())
        for file in (tmp_path / "fresh", folder / "descriptors.binpb")
    )
    assert shipped == fresh, f"in protos/, run: {' '.join(command)} --descriptor_set_out=descriptors.binpb"

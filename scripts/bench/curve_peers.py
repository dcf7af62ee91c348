"""Curves as pandas and TensorBoard's Rust loader read them.

`curve_peers.py (csv | jsonl) ROOT` only reads every file with pandas, for its time to be taken.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Curves = dict[tuple[str, str], dict[int, float]]  # by run and key, the values by step


def _frames(form: str, root: Path) -> Iterator[tuple[str, Any]]:
    import pandas

    for path in sorted(root.glob(f"*/metrics.{form}")):
        frame = pandas.read_csv(path) if form == "csv" else pandas.read_json(path, lines=True)
        yield path.parent.name, frame


def pandas_curves(form: str, root: Path) -> Curves:
    return {
        (run, key): column.to_dict()
        for run, frame in _frames(form, root)
        for key, column in frame.set_index("step").items()
    }


@contextmanager
def _loaded_server(root: Path, *options: str) -> Iterator[tuple[float, int]]:
    """The time from its start to the end of its load, and its port on the loopback address."""
    from tensorboard_data_server import server_binary

    with tempfile.TemporaryDirectory() as folder:
        port = Path(folder, "port")
        command = [server_binary(), "--logdir", root, "--reload", "once", "--verbose", *options]
        command += ["--host", "127.0.0.1", "--port", "0", "--port-file", port, "--die-after-stdin"]
        began = time.perf_counter()
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as server:
            assert server.stderr
            try:
                if not any("Finished load cycle" in line for line in server.stderr):
                    raise RuntimeError(f"tensorboard-data-server did not load {root}")
                yield time.perf_counter() - began, int(port.read_text())
            finally:
                server.terminate()


def load_seconds(root: Path) -> float:
    """With its defaults, by which it keeps a sample of each curve."""
    with _loaded_server(root) as (seconds, _):
        return seconds


def tensorboard_curves(root: Path, keys: list[str]) -> Curves:
    import grpc
    from tensorboard.context import RequestContext
    from tensorboard.data.grpc_provider import GrpcDataProvider, make_stub
    from tensorboard.data.provider import RunTagFilter

    options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
    with (
        _loaded_server(root, "--samples-per-plugin", "scalars=all") as (_, port),
        grpc.insecure_channel(f"127.0.0.1:{port}", options) as channel,
    ):
        provider = GrpcDataProvider(f"127.0.0.1:{port}", make_stub(channel))
        return {
            (run, key): {point.step: point.value for point in by_key[key]}
            for key in keys
            for run, by_key in provider.read_scalars(
                RequestContext(),
                experiment_id="",
                plugin_name="scalars",
                downsample=10**9,
                run_tag_filter=RunTagFilter(tags=[key]),
            ).items()
        }


if __name__ == "__main__":
    print(sum(len(frame) for _, frame in _frames(sys.argv[1], Path(sys.argv[2]))))

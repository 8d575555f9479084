"""Fits trees with a peer's own sampling, in the peers' Python.

The arguments are a table's folder, the peer's name in sampling.py and the threads. Its seconds and
its validation loss go beside that folder, in answer.json.
"""
import json
import sys
import time
from pathlib import Path

from ..measure import Request
from ..sampling import PEERS, VALIDATION, WORKLOAD
from ..warming import warm_memory
from . import library_of
from .process import Peer, loss
from .table import Table


def main(folder: Path, name: str, threads: int) -> None:
    peer = Peer(Request("fit", library_of(name), WORKLOAD, folder, threads))
    peer.settings = {**peer.settings, "own": PEERS[name]}
    warm_memory(folder, holds_table=True)
    start = time.perf_counter()
    model = peer.fit(peer.table.labelled())
    seconds = time.perf_counter() - start
    rows = Table(folder.with_name(VALIDATION), WORKLOAD).labelled()
    answer = seconds, loss(WORKLOAD.metric, rows, peer.predict(model, rows))
    folder.with_name("answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

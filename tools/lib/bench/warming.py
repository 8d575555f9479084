"""Fills the page cache, and touches memory and frees it, just before a timed run.

The host of a virtual machine may take back pages that have lain free for a while. Touching those
again costs ten times a usual page fault, which would be charged to whoever holds a table in memory.
"""
import mmap
import subprocess
import sys
from pathlib import Path

WORKING_BYTES = 512 << 20


def table_bytes(table: Path) -> int:
    return sum(file.stat().st_size for file in table.iterdir())


def read_through(*paths: Path) -> None:
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def warm_memory(table: Path, holds_table: bool) -> None:
    """Works in another process, so as not to raise this one's peak."""
    size = table_bytes(table)
    count = min(2 * size, WORKING_BYTES) + (size if holds_table else 0)
    subprocess.run([sys.executable, "-I", __file__, str(count)], check=True)


def touch(count: int) -> None:
    with mmap.mmap(-1, count, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, count, mmap.PAGESIZE):
            memory[offset] = 1


if __name__ == "__main__":
    touch(int(sys.argv[1]))

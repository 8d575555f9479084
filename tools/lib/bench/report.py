"""The words and numbers that every report shares, and progress."""
import os
import sys

from ..commands import output_of


def hardware() -> str:
    lscpu = output_of("lscpu", env={**os.environ, "LC_ALL": "C"})
    cpu = {key.strip(): value.strip()
           for key, _, value in (line.partition(":") for line in lscpu.splitlines())}
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2 ** 30
    model = ", ".join(f"{key} {cpu[key]}" for key in ("CPU family", "Model") if key in cpu)
    return f"{cpu['Model name']} ({model}), {cpu['CPU(s)']} CPUs, {memory:.0f} GiB."


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f}"


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def progress(text: str) -> None:
    print(text, file=sys.stderr)


SKIPPED = "skipped: no public data; see `--data`"

"""Measurements as Markdown."""
import os
import subprocess
from statistics import median

from .measure import Measurement
from .workloads import Workload


def hardware(threads: int, repeats: int) -> str:
    lscpu = subprocess.check_output(["lscpu"], text=True, env={**os.environ, "LC_ALL": "C"})
    cpu = {key.strip(): value.strip()
           for key, _, value in (line.partition(":") for line in lscpu.splitlines())}
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2 ** 30
    model = ", ".join(f"{key} {cpu[key]}" for key in ("CPU family", "Model") if key in cpu)
    return (f"{cpu['Model name']} ({model}), {cpu['CPU(s)']} CPUs, {memory:.0f} GiB. "
            f"Threads: {threads}. Runs behind each median: {repeats}.")


def table(name: str, workload: Workload, rows: int, runs: dict[str, list[Measurement]]) -> str:
    seconds = {program: median(run.seconds for run in runs[program]) for program in runs}
    fastest = min(workload.peers, key=seconds.__getitem__)
    lines = [
        f"### {name}: {rows:,} × {workload.columns}",
        "",
        f"| Program | Version | Seconds | Peak MiB | Training {workload.metric} "
        "| Speed against the fastest peer |",
        "| --- | --- | ---: | ---: | ---: | ---: |",
    ]
    for program, measured in runs.items():
        lines.append(f"| {program} | {measured[0].version} | {seconds[program]:.3f} "
                     f"| {median(run.peak_kib for run in measured) / 1024:,.0f} "
                     f"| {median(run.score for run in measured):.6f} "
                     f"| {seconds[fastest] / seconds[program]:.2f}× |")
    return "\n".join(lines)

"""Times every command and feature on a tiny table, on a usual one, and at ten times its size along
each axis. It needs no peer, and finds the work that grows faster than its input."""
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from shutil import rmtree

from .. import markdown
from . import report
from .asking import ask_module
from .measure import Command, time_process
from .sweep_steps import AXES, JOB, STEPS, TINY, USUAL, Size, Step

MOST_GROWTH = 11.5
TINY_CASE, USUAL_CASE = "tiny", "usual"  # any other case is named for the axis that is longer


@dataclass(frozen=True)
class Layout:
    ranks: int
    threads: int


Times = dict[tuple[str, Layout, str], float]  # by the step, the layout and the case


def time_step(options: Namespace, step: Step, layout: Layout, size: Size, folder: Path) -> float:
    if step.output and (output := folder / step.output).is_dir():
        rmtree(output)
    elif step.output:
        output.unlink(missing_ok=True)
    launcher: Command = [options.mpiexec, "-n", str(layout.ranks)] if layout.ranks > 1 else []
    arguments = [word.format(**asdict(size)) for word in step.arguments]
    return time_process([*launcher, options.shardfit, *arguments], folder, layout.threads).seconds


def time_case(options: Namespace, layouts: list[Layout], case: str, size: Size) -> Times:
    times: Times = {}
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        folder = Path(scratch)
        ask_module(options, "peers.sweep_table", folder, "make", asdict(size))
        (folder / "job.ini").write_text(JOB)
        for layout in layouts:
            for name, step in STEPS.items():
                if (case not in AXES or case in step.axes) and (step.takes_ranks or
                                                                layout.ranks == 1):
                    seconds = time_step(options, step, layout, size, folder)
                    report.progress(f"{case}, {layout.ranks} ranks, {name}: {seconds:.3f} s")
                    times[name, layout, case] = seconds
    return times


def row_of(times: Times, name: str, layout: Layout) -> list[str]:
    usual = times[name, layout, USUAL_CASE]

    def growth(axis: str) -> str:
        if (name, layout, axis) not in times:
            return ""
        factor = times[name, layout, axis] / usual
        return f"{factor:.1f}×" if factor <= MOST_GROWTH else f"**{factor:.1f}×**"

    return [name, f"{times[name, layout, TINY_CASE]:.3f}", f"{usual:.3f}", *map(growth, AXES)]


def run(options: Namespace) -> Iterator[str]:
    usual = replace(USUAL, rows=int(USUAL.rows * options.scale))
    sizes = {TINY_CASE: TINY, USUAL_CASE: usual, **{axis: usual.times_ten(axis) for axis in AXES}}
    layouts = [Layout(1, options.threads)]
    if options.threads > 1:
        layouts.append(Layout(options.threads, 1))
    times: Times = {}
    for case, size in sizes.items():
        times |= time_case(options, layouts, case, size)

    yield "## The sweep"
    lengths = ", ".join(f"{length:,} {axis}" for axis, length in asdict(usual).items())
    yield (f"The usual table has {lengths}, and the tiny one {TINY.rows} rows. Each time is that "
           "of one run. The column of an axis gives the growth of the time when that axis is ten "
           f"times as long, in bold beyond {MOST_GROWTH:g}×.")
    for layout in layouts:
        yield f"### Ranks: {layout.ranks}. Threads in each: {layout.threads}"
        rows = [row_of(times, name, layout) for name in STEPS
                if (name, layout, USUAL_CASE) in times]
        yield markdown.table(["Work", "Tiny, s", "Usual, s", *map(str.capitalize, AXES)], rows)

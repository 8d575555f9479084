"""Running shardfit and other programs, and ending a tool when one of them fails."""
import shutil
import signal
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parents[1]
BUILD = TOOLS.parent / "build"


class Failure(Exception):
    """A claim does not hold."""


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise Failure(f"it is not so that {claim}")


def absolute(text: str) -> Path:
    return Path(text).absolute()


def add_program_options(parser: ArgumentParser) -> None:
    parser.add_argument("--shardfit", type=absolute, default=BUILD / "shardfit", metavar="PATH",
                        help="default: build/shardfit")
    parser.add_argument("--mpiexec", default=shutil.which("mpiexec.mpich") or "mpiexec",
                        metavar="PROGRAM",
                        help="of the MPI that shardfit was built with (default: MPICH's)")


def output_of(*command: str | Path, **keywords: Any) -> str:
    return str(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              check=True, **keywords).stdout)


@contextmanager
def reporting_failures(tool: str) -> Iterator[None]:
    """Ends the tool with a message and status 1. SIGTERM does so too, so that it cleans up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(f"{tool}: terminated"))
    try:
        yield
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.stderr or ''}{tool}: {error.cmd[0]} ended with status {error.returncode}")
    except subprocess.TimeoutExpired as error:
        sys.exit(f"{tool}: {error.cmd[0]} did not end in {error.timeout:.0f} s")
    except (Failure, OSError) as error:
        sys.exit(f"{tool}: {error}")

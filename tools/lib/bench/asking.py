"""Calls a function of a module in the peers' Python. Arguments and answers go as JSON."""
import json
import os
import resource
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .measure import run_peers_python

ANSWER = "answer.json"


def ask_module(options: Namespace, module: str, folder: Path, function: str,
               *arguments: Any) -> Any:
    """The function works in `folder`."""
    run_peers_python(options, options.threads, module, folder, function, json.dumps(arguments))
    return json.loads((folder / ANSWER).read_text())


def serve(*functions: Callable[..., Any]) -> None:
    """What such a module does as a program."""
    folder, name, arguments = sys.argv[1:]
    os.chdir(folder)
    function = next(function for function in functions if function.__name__ == name)
    Path(ANSWER).write_text(json.dumps(function(*json.loads(arguments))))


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

"""What the tests of `show`, `report` and `check` share."""
import os
import re
import subprocess

from jobs import np

AWKWARD_NAMES = ["<script>alert(1)<script>", "\"><img src=x onerror=alert(1)>", "a&amp;b %s%n",
                 "red\x1b[31m\nline", "größe 温度", "W" * 90 + "1", "W" * 90 + "2"]


def printed(*arguments):
    """Standard output."""
    done = subprocess.run([os.environ["SHARDFIT"], *map(str, arguments)], text=True,
                          env={**os.environ, "OMP_NUM_THREADS": "1"}, capture_output=True,
                          stdin=subprocess.DEVNULL, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def table(text, heading):
    """The rows, as lists of cells, under the first line whose cells start with `heading`."""
    lines = [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]
    first = next(i for i, cells in enumerate(lines) if cells[:len(heading)] == heading) + 1
    end = next((i for i in range(first, len(lines)) if len(lines[i]) == 1), len(lines))
    return lines[first:end]


def mixed_columns(random, rows=300):
    a, b, noise = random.normal(size=(3, rows))
    colour = random.choice(["red", "green", "blue"], rows, p=[0.6, 0.3, 0.1])
    y = 3 + 2 * a + (colour == "red") + noise
    return {"a": a, "b": 5 * b + a, "colour": colour, "y": y, "z": b - noise,
            "w": np.arange(rows) % 3 + 1}


def wide_columns(random):
    """Too wide for a matrix to be read whole. X_1107 falls as X_1090 rises."""
    x = random.normal(size=(60, 1110))
    x[:, 1107] = 0.01 * x[:, 1107] - x[:, 1090]
    return {"X": x, "y": x[:, 1000] + 0.1 * random.normal(size=60)}

"""Jobs with expressions, whose spaces would not survive the settings of jobs.job."""
from pathlib import Path

from jobs import job, np, read


def options(columns=None, where=None, holdout=None):
    assignments = [f"columns.{name}={text}" for name, text in (columns or {}).items()]
    assignments += [f"input.where={where}"] * bool(where)
    assignments += [f"validation.where={holdout}"] * bool(holdout)
    return [word for assignment in assignments for word in ("--set", assignment)]


def run(settings, columns=None, where=None, holdout=None, **how):
    """A new job's results, with its log under "log"."""
    Path("results.h5").unlink(missing_ok=True)
    log = job(settings, options=options(columns, where, holdout), **how)
    return {**read(), "log": log}


def refusal(settings, columns=None, where=None, holdout=None, command="run"):
    return job(settings, command, options(columns, where, holdout), status=2)


def without_expressions(results):
    """What a job on a table that was prepared beforehand has too."""
    return {path: value for path, value in results.items()
            if not path.startswith("expressions/") and path != "rows/filtered"}


def mixed_table(random, rows):
    a, b = random.normal(size=(2, rows))
    town = random.choice(["Bern", "Oslo", "Quito", "Riga", ""], rows)
    return {"a": a, "b": np.where(random.random(rows) < 0.05, np.nan, b),
            "n": random.integers(0, 7, rows), "town": town, "w": random.random(rows) + 0.5,
            "y": 2 * a + b * b + (town == "Oslo") + random.normal(size=rows) / 4}

"""What the sweep times. A new feature or command is a new row."""
from dataclasses import dataclass, replace

ROWS, COLUMNS, LEVELS, GROUPS, CLASSES, PARTITIONS = AXES = (
    "rows", "columns", "levels", "groups", "classes", "partitions")


@dataclass(frozen=True)
class Size:
    rows: int
    columns: int  # x0, x1 and so on
    levels: int  # of the text column `kind`
    groups: int  # the values of `key`
    classes: int  # the values of `label`
    partitions: int

    def times_ten(self, axis: str) -> "Size":
        return replace(self, **{axis: 10 * getattr(self, axis)})


TINY = Size(rows=300, columns=3, levels=3, groups=5, classes=3, partitions=2)
USUAL = Size(rows=300_000, columns=10, levels=300, groups=1000, classes=4, partitions=20)

# Every job sets its own over this one. The targets are y, the count n, flag and label.
JOB = ("[job]\nstages = stats\n[input]\nfiles = table\nfeatures = x*\ntarget = y\n"
       "[trees]\nrounds = 20\n[output]\nfile = results.h5\n")


@dataclass(frozen=True)
class Step:
    arguments: tuple[str, ...]
    axes: tuple[str, ...]  # those on which its time may depend
    output: str = ""  # which is removed first, so that nothing is resumed
    takes_ranks: bool = True


def job(output: str, settings: str, *axes: str, command: str = "run") -> Step:
    sets = [word for setting in (*settings.split(), f"output.file={output}")
            for word in ("--set", setting)]
    return Step((command, "job.ini", *sets), (ROWS, *axes), output)


def after(first: str, command: str, *axes: str, takes_ranks: bool = False) -> Step:
    """In the command, {} stands for the results of the job `first`, which has all these axes."""
    words = command.format(JOBS[first].output).split()
    output = words[words.index("-o") + 1] if "-o" in words else ""
    return Step(tuple(words), axes, output, takes_ranks)


def predict(first: str, options: str, *axes: str) -> Step:
    return after(first, f"predict {{}} table {options}", ROWS, *axes, takes_ranks=True)


KIND = "input.features=x*,kind "
LINEAR, TREES, BY_KEY = "job.stages=linear ", "job.stages=trees ", "groups.by=key "
SUMS = "job.stages=stats,covariance,linear "
OUT = "-o out.h5"

JOBS = {
    "Statistics": job("stats.h5", "", COLUMNS, PARTITIONS),
    "Derived columns and a filter": job(
        "derived.h5", 'columns.r=hypot(x0,x1) columns.in_k1=kind=="k1" input.where=x2>-1 '
        "input.features=x*,r,in_k1", COLUMNS, LEVELS),
    "Quantiles": job("quantiles.h5", "job.stages=quantiles", COLUMNS, PARTITIONS),
    "Weighted quantiles": job(
        "weighted.h5", "job.stages=quantiles input.weight=w quantiles.weighted=true "
        "quantiles.method=inverted_cdf", COLUMNS),
    "Histograms": job(
        "histograms.h5", "job.stages=histograms input.weight=w "
        "histograms.h=regular(x0,100,-4,4),levels(kind)", LEVELS, PARTITIONS),
    "Principal components": job(
        "components.h5", "job.stages=covariance covariance.components=2", COLUMNS),
    "Grouped statistics": job("grouped.h5", BY_KEY, COLUMNS, GROUPS, PARTITIONS),
    "Grouped statistics, by text": job("by-text.h5", "groups.by=kind", LEVELS),
    "Grouped quantiles": job("medians.h5", BY_KEY + "job.stages=quantiles", COLUMNS, GROUPS),
    "Grouped linear models": job("trends.h5", BY_KEY + LINEAR, COLUMNS, GROUPS),
    "Least squares": job("linear.h5", LINEAR + KIND + "validation.fraction=0.2",
                         COLUMNS, LEVELS, PARTITIONS),
    "Splines and interactions": job(
        "terms.h5", LINEAR + KIND + "linear.terms=spline(x0,5),kind:x1", LEVELS),
    "Logistic regression": job("logistic.h5", LINEAR + KIND + "input.target=flag",
                               COLUMNS, LEVELS),
    "Multinomial regression": job("multinomial.h5", LINEAR + "input.target=label",
                                  COLUMNS, CLASSES),
    "Negative binomial regression": job(
        "counts.h5", LINEAR + "input.target=n linear.family=negative_binomial", COLUMNS),
    "Lasso with folds": job("lasso.h5", LINEAR + KIND + "linear.lambda=auto validation.folds=5",
                            COLUMNS, LEVELS),
    "Logistic lasso": job(
        "logistic-lasso.h5", LINEAR + KIND + "input.target=flag linear.lambda=auto "
        "validation.fraction=0.2", COLUMNS, LEVELS),
    "Fixed effects and clusters": job(
        "effects.h5", LINEAR + "linear.absorb=kind,key linear.cluster=key",
        COLUMNS, LEVELS, GROUPS),
    "Trees": job("trees.h5", TREES + KIND + "validation.fraction=0.2",
                 COLUMNS, LEVELS, PARTITIONS),
    "Trees for classes, with AUC": job(
        "classes.h5", TREES + "input.target=label trees.metrics=auc", CLASSES),
    "Trees for three quantiles": job("pinball.h5", TREES + "trees.alpha=0.1,0.5,0.9"),
    "Trees with grouped folds": job(
        "folds.h5", TREES + KIND + "validation.folds=3 validation.group=key", LEVELS, GROUPS),
    "A search": job("search.h5", TREES + "validation.fraction=0.2 search.trials=4"),
    "Sums of one partition": job("first.h5", SUMS + KIND + "input.files=table/part-0.h5",
                                 COLUMNS, LEVELS, PARTITIONS),
    "Sums of the others": job("others.h5", SUMS + KIND + "input.files=table/part-[1-9]*",
                              COLUMNS, LEVELS, PARTITIONS),
}

COMMANDS = {
    "`import`": Step(("import", "table.csv", "-o", "imported"), (ROWS, COLUMNS, LEVELS),
                     "imported"),
    "`generate`": Step(("generate", "-o", "generated", "--rows={rows}", "--columns={columns}",
                        "--partitions={partitions}"), (ROWS, COLUMNS, PARTITIONS), "generated",
                       takes_ranks=False),
    "`check` of data": Step(("check", "table"), (ROWS, COLUMNS, LEVELS, PARTITIONS),
                            takes_ranks=False),
    "`check` of a job": replace(job("checked.h5", TREES + KIND, COLUMNS, LEVELS, PARTITIONS,
                                    command="check"), takes_ranks=False),
    "`merge`": Step(("merge", "first.h5", "others.h5", "-o", "out.h5"),
                    (COLUMNS, LEVELS, PARTITIONS), "out.h5"),
    "`update`": replace(job("first.h5", SUMS + KIND, COLUMNS, LEVELS, PARTITIONS,
                            command="update"), output=""),
    "`predict`, trees with intervals": predict("Trees", f"{OUT} --interval 0.9",
                                               COLUMNS, LEVELS, PARTITIONS),
    "`predict`, trees as CSV": predict("Trees", "-o out.csv --keep kind", LEVELS),
    "`predict`, SHAP": predict("Trees", f"{OUT} --shap", COLUMNS, LEVELS),
    "`predict`, classes": predict("Trees for classes, with AUC", OUT, CLASSES),
    "`predict`, linear": predict("Splines and interactions", OUT, LEVELS),
    "`predict`, groups": predict("Grouped linear models", OUT, COLUMNS, GROUPS),
    "`predict`, fixed effects": predict("Fixed effects and clusters", OUT, LEVELS, GROUPS),
    "`predict`, components": predict("Principal components", OUT, COLUMNS),
    "`show`, linear": after("Least squares", "show {}", COLUMNS, LEVELS),
    "`show`, groups as JSON": after("Grouped statistics", "show {} --json", COLUMNS, GROUPS),
    "`show`, groups as CSV": after("Grouped statistics", "show {} --csv groups/stats",
                                   COLUMNS, GROUPS),
    "`report`, trees": after("Trees", "report {} -o out.html", COLUMNS, LEVELS),
    "`report`, classes": after("Trees for classes, with AUC", "report {} -o out.html", CLASSES),
    "`report`, groups": after("Grouped quantiles", "report {} -o out.html", COLUMNS, GROUPS),
    "`export`, XGBoost": after("Trees for classes, with AUC", "export {} -o out.json", CLASSES),
    "`export`, C": after("Trees", "export {} --format c -o out.c", COLUMNS, LEVELS),
    "`export`, netCDF": after("Grouped statistics", "export {} --format netcdf -o out.nc",
                              COLUMNS, GROUPS),
}
STEPS = {**JOBS, **COMMANDS}

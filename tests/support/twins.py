"""Compares what shardfit reads from a file with what the file's own library reads."""
from pathlib import Path

from jobs import JobTest, h5py, job, np, read


def plain(values):
    """float64 with NaN, or text with empty strings, from an array that may be masked."""
    absent, values = np.ma.getmaskarray(values), np.ma.getdata(values)
    if values.dtype.kind not in "SUO":
        return np.where(absent, np.nan, values.astype(float))
    texts = [b"" if gone else cell.encode() if isinstance(cell, str) else cell
             for cell, gone in zip(values, absent)]
    return np.array(texts, dtype=h5py.string_dtype())


def columns_of(array, name):
    """The columns of a vector, a matrix or an array of records, by the names in docs/input.md."""
    if array.dtype.names:
        return {column: values for field in array.dtype.names
                for column, values in columns_of(array[field], field).items()}
    if array.ndim == 1:
        return {name: array}
    return {f"{name}_{i}": values for i, values in enumerate(array.reshape(len(array), -1).T)}


def write_virtual(path, shape, pieces, name="X", kind="f8", fill=None):
    """Each piece is (where, source)."""
    layout = h5py.VirtualLayout(shape, kind)
    for where, source in pieces:
        layout[where] = source
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset(name, layout, fill)


class ReadingTest(JobTest):
    def job(self, file, path="/", settings="", command="run", options=(), **how):
        """Statistics, unless the settings say otherwise. Returns the log."""
        return job(f"job.stages=stats {settings}", command,
                   ["--set", f"input.files={file}", "--set", f"input.path={path}", *options],
                   **how)

    def assert_reads(self, file, path, columns, settings="", **how):
        """Runs a job on the file and on a twin that holds `columns` as plain datasets. The results
        have a hash of each partition, which covers every cell with its row and column."""
        columns = {name: plain(values) for name, values in columns.items()}
        with h5py.File("twin.h5", "w") as twin:
            for name, values in columns.items():
                twin[f"{path}/{name}"] = values
        numbers = [name for name, values in columns.items() if values.dtype == float]
        order = list(columns)
        if numbers != order:  # only a model reads text
            settings += f" job.stages=stats,trees trees.rounds=1 input.target={numbers[-1]}"
            order.sort(key=lambda name: name == numbers[-1])
        Path("results.h5").unlink(missing_ok=True)
        self.job(f"{file},twin.h5", path, settings, **how)
        results = read()
        self.assertEqual(list(results["run/input/columns/names"]), order)
        np.testing.assert_array_equal(
            results["stats/count"], [2 * np.sum(~np.isnan(columns[name])) for name in numbers])
        ours, twins = results["run/input/pass/digests"]
        self.assertEqual(ours, twins, f"some cell of {path} in {file} differs")
        return results

    def assert_unreadable(self, file, path, *parts, settings=""):
        """`check` does no work, so what it refuses is refused before any."""
        self.assert_refused(self.job(file, path, settings, "check", status=2), *parts)

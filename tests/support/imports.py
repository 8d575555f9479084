"""Imports CSV text, and reads the table back."""
import shutil
from pathlib import Path

from jobs import JobTest, h5py, shardfit


def read_table(path="table/part-00000.h5"):
    """Each column as a list, with None for a missing value."""
    table = {}
    with h5py.File(path) as file:
        for name, dataset in file.items():
            text = h5py.check_string_dtype(dataset.dtype)
            missing = "" if text else dataset.attrs.get("_FillValue")
            cells = (dataset.asstr() if text else dataset)[()].tolist()
            table[name] = [None if cell != cell or cell == missing else cell for cell in cells]
    return table


class ImportTest(JobTest):
    def attempt(self, texts, *options, status=0):
        """Takes the text of one file, or a list of them, and returns the log."""
        texts = [texts] if isinstance(texts, str) else texts
        paths = [Path(f"in{index}.csv") for index in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_bytes(text.encode())
        shutil.rmtree("table", ignore_errors=True)
        return shardfit("import", *paths, "-o", "table", *options, status=status)

    def assert_imports(self, texts, wanted, *parts, options=()):
        """The table is `wanted`, and the log, which is returned, holds the parts."""
        log = self.attempt(texts, *options)
        self.assertEqual(read_table(), wanted, f"{texts!r}\n{log}")
        for part in parts:
            self.assertIn(part, log)
        return log

    def assert_rejects(self, texts, *parts, options=()):
        self.assert_refused(self.attempt(texts, *options, status=2), *parts)

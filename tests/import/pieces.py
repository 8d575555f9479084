"""Threads and ranks share an import, and rows are read in bulk. None of that changes the result."""
import csv
import gzip
import io
import random
import re
import shutil
import unittest
from decimal import Decimal
from pathlib import Path

from imports import ImportTest, read_table
from jobs import h5py, np, read, shardfit

KERNELS = ("", "portable")
WORDS = ["alpha", "Beta", "US", "JFK", "Maria", "may 3", "9E", "12 Main St", "3f2a", "Zoë", "日本",
         "None", "no", "Na", "True", "x" * 40]
ODD_CELLS = ["-0", "1e5", "12E3", "038.9", "inf", "1,234", "1.234", "$5", "true", "2020-02-30",
             "-999", "9007199254740993", "9" * 20, "+3", ".5", "5.", "1e-400", "NAN", "#x",
             "1.5e300", "\u00a07", "Total", "1.000e+02", "1.234e+00"]


def random_column(chance, count, mark):
    """Cells of one sort, with some gaps and perhaps a few of another."""
    style = chance.choice(["%r", "%.3f", "%.18e", "%.3e", "%.1f", "%g", "%.22f"])
    time = chance.choice(["", "T10:11", "T23:59:59Z", " 01:02:03.25", " 01:02:03-05:30"])
    words = chance.sample(WORDS, chance.choice([1, 2, len(WORDS)]))
    make = chance.choice([
        lambda: str(chance.randint(-99, 9999)),
        lambda: str(chance.randint(0, 10 ** chance.randint(1, 18))),
        lambda: f"{chance.randrange(100000):05}",
        lambda: f"{chance.randint(-5, 500)}{mark}0",
        lambda: (style % (chance.gauss(0, 1) * 10 ** chance.randint(-3, 6))).replace(".", mark),
        lambda: chance.choice(words),
        lambda: chance.choice(['say "hi"', "a,b;c", *words]),
        lambda: chance.choice(["true", "FALSE", "True"]),
        lambda: f"20{chance.randint(10, 30)}-0{chance.randint(1, 9)}-1{chance.randint(0, 9)}{time}",
        lambda: "y" * (chance.randint(1, 9) if chance.random() < 0.98 else 300)])
    cells = [make() for _ in range(count)]
    for others, most in ((["", "NA", "null"], count // 5), (ODD_CELLS, 1)):
        for _ in range(chance.choice([0, 0, most])):
            cells[chance.randrange(count)] = chance.choice(others)
    return cells


def random_lines(chance, count):
    separator = chance.choice(",,;\t")
    mark = "," if separator == ";" else "."
    columns = [random_column(chance, count, mark) for _ in range(3)]
    quoted, padded = chance.choice([0, 0.3, 1]), chance.choice([0, 0.3])

    def spell(cell):
        if separator in cell or '"' in cell or chance.random() < quoted:
            return '"' + cell.replace('"', '""') + '"'
        return f" {cell} " if chance.random() < padded else cell

    lines = [separator.join(map(spell, row)) for row in zip(*columns)]
    for _ in range(chance.choice([0, 3, count // 10])):
        lines.insert(chance.randrange(9, count), chance.choice(["", separator * 2, '# a " note']))
    return [separator.join("abc"), *lines, ""]


def outcome(*arguments, **how):
    """The log without its times, and every partition's cells."""
    shutil.rmtree("table", ignore_errors=True)
    log = shardfit("import", *arguments, "-o", "table", status=None, **how)
    lines = [re.sub(r"^\[.*?\] ", "", line) for line in log.splitlines() if "importing" not in line]
    parts = [read(path) for path in sorted(Path().glob("table/*"))]
    return lines, [{name: cells.tolist() if cells.dtype == "O" else (cells.dtype, cells.tobytes())
                    for name, cells in part.items()} for part in parts]


class Pieces(ImportTest):
    def test_rows_in_bulk_give_what_single_rows_give(self):
        """Lines that end in a carriage return alone are never read in bulk."""
        imported = 0
        for seed in range(24):
            chance = random.Random(seed)
            lines = random_lines(chance, 30000 if seed < 4 else 1200)
            options = chance.choice([[], [], ["--missing=-999,alpha"], ["--text=a"]])
            Path("in.csv").write_bytes("\r".join(lines).encode())
            single = outcome("in.csv", *options)
            Path("in.csv").write_bytes(chance.choice(["\n", "\r\n"]).join(lines).encode())
            bulk = outcome("in.csv", *options, threads=2, SHARDFIT_KERNELS=KERNELS[seed % 2])
            self.assertEqual(bulk[0], single[0], seed)
            self.assertTrue(bulk[1] == single[1], seed)
            imported += len(bulk[1])
        self.assertGreater(imported, 12)

    def test_numbers_are_rounded_correctly(self):
        sizes = self.random.normal(size=6000) * 10.0 ** self.random.integers(-320, 305, 6000)
        plain = self.random.uniform(-1000, 1000, 6000)
        halves = [(Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2 for x in [*sizes, *plain]]
        cells = [*map(repr, sizes.tolist()), *map(repr, plain.tolist()), "-0.0", "1e+23",
                 *(f"{half:.18e}" for half in halves), *(f"{half:.16f}" for half in halves[6000:]),
                 *(str(2 ** 53 + i) for i in range(9)), str(2 ** 64 + 2049), "9" * 19]
        wanted = np.array([float(cell) for cell in cells])
        Path("in.csv").write_text("\n".join(["x", *cells, ""]))
        for kernels in KERNELS:
            _, [table] = outcome("in.csv", "--float=x", SHARDFIT_KERNELS=kernels)
            np.testing.assert_array_equal(np.frombuffer(table["x"][1], np.uint64),
                                          wanted.view(np.uint64))

    def test_quoted_line_breaks_survive_the_cuts(self):
        """Nearly every line lies inside quotes and looks like a row, and some cells are so long
        that nothing near a cut shows it."""
        notes = ["\n".join(f"{i},{k},z" for k in range(60000 if i % 700 == 600 else i % 9))
                 + '"' * (i % 2) for i in range(2500)]
        text = io.StringIO()
        csv.writer(text).writerows([("n", "note", "m"), *((i, n, -i) for i, n in enumerate(notes))])
        Path("in.csv").write_bytes(text.getvalue().encode())
        shardfit("import", "in.csv", "-o", "table", threads=3)
        self.assertTrue(read_table() == {"n": list(range(2500)), "m": list(range(0, -2500, -1)),
                                         "note": [note or None for note in notes]})
        line = text.getvalue().count("\n") + 1
        Path("in.csv").write_bytes(text.getvalue().encode() + b"x,y,1\n1,2\n")
        log = shardfit("import", "in.csv", "-o", "other", threads=3, status=2)
        self.assert_refused(log, f"in.csv, line {line + 1}: 2 cells")

    def write_files(self):
        """Each of the later files changes the type of a column."""
        rows = [f"{i},{i % 7},{'US' if i % 3 else 'NA'},n{i}" for i in range(40000)]
        table = "\n".join(["a,b,c,d", *rows, ""])
        Path("0.csv").write_text(table)
        Path("1.csv").write_text("a,b,c,d\n")
        Path("2.csv.gz").write_bytes(gzip.compress(f"{table}0.5,1,DE,".encode()))
        Path("3.csv").write_text(f"Title\n\n{table}\n1,,DE,{'w' * 99}")
        Path("4.csv").write_text("D;C;B;A\nx;FR;3;4\n")
        return sorted(Path().glob("?.csv*"))

    def test_any_layout_gives_one_table(self):
        arguments = [*self.write_files(), "--partitions=4"]
        alone = outcome(*arguments)
        self.assertIn("column 'b': float64; 1 missing: 1 empty", alone[0])
        with h5py.File("table/part-00003.h5") as last:
            self.assertEqual([last[name][-2] for name in "acd"], [1, b"DE", b"w" * 99])
            self.assertEqual(last["c"].attrs["kept_words"], b'"NA"')
        for ranks, threads in (1, 3), (2, 1), (3, 2), (6, 1):
            self.assertTrue(outcome(*arguments, ranks=ranks, threads=threads) == alone)

    def test_the_first_fault_is_reported_on_any_layout(self):
        paths = self.write_files()
        for name in "3.csv", "4.csv":
            Path(name).write_text(Path(name).read_text() + "\n1\n")
        for ranks in 1, 3:
            log = shardfit("import", *paths, "-o", "table", ranks=ranks, threads=2, status=2)
            self.assert_refused(log, "3.csv, line 40006: 1 cell")
            self.assertEqual(list(Path().glob("*table*")), [])


if __name__ == "__main__":
    unittest.main()

"""Expressions as they are typed in job files, and what is said of mistakes in them."""
import unittest
from pathlib import Path

from expressions import mixed_table
from jobs import JobTest, np, read, shardfit, write_table

HEAD = ("[job]\nstages = stats, linear\n[output]\nfile = results.h5\n"
        "[input]\nfiles = part*.h5\ntarget = y\n")


class Mistakes(JobTest):
    def setUp(self):
        super().setUp()
        self.table = mixed_table(self.random, 300)
        write_table("part.h5", self.table)

    def job(self, text, **how):
        Path("job.ini").write_text(HEAD + text)
        return shardfit("run", "job.ini", **how)

    def test_a_mistake_is_shown_with_its_line_and_a_caret(self):
        for text, line, reason, rest in (
                ("[columns]\nx = a\nz = x + twon\n", 10, "the nearest is 'town'", "twon"),
                ("[columns]\nx = 1 + sqr(a)\n", 9, "the nearest is 'sqrt'", "sqr(a)"),
                ("[columns]\nx = later\nlater = a\n", 9, "no column 'later'", "later"),
                ("[columns]\nx = a + * b\n", 9, "[columns] x", "* b"),
                ("[columns]\nx = a +\n    town\n", 9, "a number is needed", "town"),
                ("where = a > 0 and n\n", 8, "a condition is needed", "n"),
                ("where = a > 0)\n", 8, "[input] where", ")"),
                ("[validation]\nwhere = a > 0 or bb > 1\n", 9, "[validation] where", "bb > 1")):
            for ranks in (1, 2) if "twon" in text else (1,):
                log = self.job(text, status=2, ranks=ranks)
                self.assert_refused(log, f"job.ini, line {line}: ", reason)
                excerpt, caret = log.splitlines()[-2:]
                self.assertEqual(excerpt[caret.index("^"):], rest, log)
                self.assertNotIn("reading", log)

    def test_a_name_has_one_meaning(self):
        self.assert_refused(self.job("[columns]\na = b\n", status=2), "line 9",
                            "column of the input")
        self.assert_refused(self.job("[columns]\nx = a\nx = b\n", status=2), "line 10", "set twice")
        self.assert_refused(self.job("[columns]\nx =\n", status=2), "line 9", "[columns] x")
        write_table("part2.h5", self.table | {"x": self.table["a"]})
        self.assert_refused(self.job("[columns]\nx = a\n", status=2), "part2.h5", "defines too")

    def test_a_fault_in_a_derived_value_names_its_row_in_the_file(self):
        log = self.job("where = n > 2\n[columns]\nx = 1 / (n - 4)\n", status=2)
        row = np.flatnonzero(self.table["n"] == 4)[0]
        self.assert_refused(log, f"part.h5, column 'x', row {row} ")

    def test_expressions_go_on_over_lines_and_names_keep_their_case(self):
        self.job("features = x, X, net weight\n"
                 "where = a > -1 and   ; a remark\n    n == 3 or\n    n == 4\n"
                 "[columns]\n  x = a\n  X = min(a,\n      b)\n  `net weight` = w - 1\n")
        results = read()
        a, n = self.table["a"], self.table["n"]
        self.assertEqual(results["stats/count"][0], ((a > -1) & (n == 3) | (n == 4)).sum())
        self.assertEqual(list(results["expressions/names"][:3]), ["x", "X", "net weight"])
        self.assertIn("is finished", shardfit("run", "job.ini"))


if __name__ == "__main__":
    unittest.main()

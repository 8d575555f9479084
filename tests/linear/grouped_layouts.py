"""Linear models and covariances for each group: layouts, restarts, `update` and `merge`."""
import os
import unittest
from pathlib import Path

from grouped_models import GroupedTest, reasons
from jobs import job, np, read, run, run_in_pieces, shardfit, write_table

BOTH = "job.stages=linear,covariance input.target=y groups.by=g "
ROUNDED = ["groups/linear/" + name for name in ("digits", "t_value", "f_value")]


class Layouts(GroupedTest):
    def table(self, sizes, columns):
        """Every third group lies far from zero, and so takes a further pass."""
        table = self.regression(sizes, columns)
        table["x0"] += 1e9 * (table["g"] % 3 == 0)
        table["w"] = self.random.uniform(0.5, 2, len(table["y"]))
        return table

    def test_any_layout_gives_the_same_bits(self):
        settings = BOTH + "input.weight=w covariance.components=1"
        for sizes, columns in ([45000] + [2] * 9 + [6] * 6000, 1), ([40000, 9000, 7, 3], 6):
            write_table("part.h5", self.table(sizes, columns))
            first = run(settings)
            for ranks, threads in (1, 3), (2, 1), (3, 2), (5, 1):
                self.assert_same_bits(run(settings, ranks=ranks, threads=threads), first)

    def test_groups_past_the_budget_take_more_passes(self):
        write_table("part.h5", self.table([5] * 12000, 2))
        first, small = run(BOTH), run(BOTH + "groups.memory=4M", ranks=2)
        self.assertGreater(small["log"].count("reading for"), first["log"].count("reading for"))
        self.assert_same_bits(small, first)

    def test_a_job_resumes_in_every_pass(self):
        table = self.table([20000] + [14] * 1500, 2)
        table["x1"][::9] = np.nan
        write_table("part.h5", table)
        settings = BOTH + ("linear.incomplete=mean linear.terms=poly(x1,2) linear.ridge=0,1 "
                           "validation.fraction=0.2")
        whole = run(settings)
        self.forget()
        pieces = run_in_pieces(settings, [(1, 1), (2, 1), (1, 2)])
        self.assertGreaterEqual(len(pieces["resumed"]), whole["log"].count("reading for"))
        self.assert_same_bits(pieces, whole)

    def test_a_job_survives_a_kill_in_every_pass(self):
        write_table("part.h5", self.table([40000] + [20] * 500, 2))
        settings = BOTH + "linear.incomplete=mean validation.fraction=0.2 checkpoint.interval=0 "
        faults = {"LD_PRELOAD": os.environ["SHARDFIT_BUILD"] + "/tests/libfaults.so",
                  "FAULT": "KILL", "FAULT_PATHS": "*/part.h5", "FAULT_CALLS": "read"}
        expected = run(settings, **{**faults, "FAULT": "", "FAULT_TRACE": "trace.txt"})
        reads, resumed = Path("trace.txt").read_text().count("\tread\t"), ""
        for share in 0.25, 0.45, 0.7, 0.95:
            self.forget()
            job(settings, status=-9, FAULT_AT=str(int(share * reads)), **faults)
            resumed += job(settings + "checkpoint.interval=1h", ranks=2)
            self.assert_same_bits(read(), expected)
        self.assertIn("groups/linear", "".join(line for line in resumed.splitlines()
                                               if "resuming from" in line))

    def test_update_and_merge_take_new_keys_and_levels(self):
        table = self.table([3000] + [60] * 30, 4)
        rows = np.arange(len(table["y"]))
        table["shop"] = self.random.choice(["b", "c"], len(rows))
        table["shop"][4000::3] = "a"
        table["g"][4700:] = 99
        table["x1"][::50] = np.nan
        settings = BOTH + "input.weight=w covariance.weighted=true covariance.components=2 "
        for name, part in ("1", slice(40)), ("2", slice(40, 4000)), ("3", slice(4000, None)):
            write_table(f"part{name}.h5", table, part)
            job(settings + f"input.files=part{name}.h5 output.file=sums{name}.h5")
            job(settings, "run" if name == "1" else "update")
        updated = read()
        self.assertEqual(reasons(updated), ["none"] * 32)
        self.assert_alike(updated, run(settings), 1e-10, ROUNDED)
        for order, ranks in ("123", 1), ("312", 3):
            Path("merged.h5").unlink(missing_ok=True)
            shardfit("merge", *[f"sums{name}.h5" for name in order], "-o", "merged.h5", ranks=ranks)
            self.assert_same_bits(read("merged.h5"), updated)


if __name__ == "__main__":
    unittest.main()

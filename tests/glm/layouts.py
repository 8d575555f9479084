"""The same bits on any layout, with the rows in memory or read again, and after any restart."""
import re
import unittest
from pathlib import Path

from jobs import JobTest, job, np, run, run_in_pieces, write_table
from regression import LINEAR, sample

ROWS = 35000  # three blocks
JOBS = {
    "binomial": "linear.family=binomial linear.link=probit validation.folds=2",
    "negative_binomial": "linear.family=negative_binomial input.offset=o input.where=w>0.6",
    "gamma": "linear.family=gamma linear.ridge=1,100 validation.fraction=0.2 "
             "linear.incomplete=mean",
    "poisson": "linear.family=poisson linear.lambda=0.1,0.01 validation.folds=2 validation.order=w",
    "gaussian": "linear.lambda=auto validation.folds=3 validation.group=shop",
    "multinomial": "input.target=shop",
}


class Layouts(JobTest):
    def write(self, family, rows, files):
        drawn = {"multinomial": "gaussian"}.get(family, family)
        table, _ = sample(np.random.default_rng(2), drawn, "log", rows)
        table["a"][::50] = np.nan
        for path in Path().glob("part*.h5"):
            path.unlink()
        for i, part in enumerate(np.array_split(np.arange(rows), files)):
            write_table(f"part{i}.h5", table, part)
        return LINEAR + "input.weight=w " + JOBS[family]

    def test_ranks_threads_and_files(self):
        for family in JOBS:
            with self.subTest(family):
                expected = run(self.write(family, ROWS, 1))
                results = run(self.write(family, ROWS, 3), ranks=2, threads=2)
                self.assert_same_bits(results, expected)

    def test_rows_that_do_not_fit_are_read_again(self):
        for family in ("binomial", "negative_binomial"):
            settings = self.write(family, ROWS, 1)
            kept = run(settings)
            self.forget()
            refusal = job(settings, status=2, SLURM_MEM_PER_NODE="1")
            megabytes = float(re.search(r"needs about ([\d.]+) MB", refusal)[1])
            read = run(settings, SLURM_MEM_PER_NODE=str(int(megabytes / 1.048576) + 3))
            passes = [results["log"].count("reading for") for results in (kept, read)]
            self.assertGreater(passes[1], passes[0] + 3)
            self.assert_same_bits(read, kept)

    def test_stopping_at_every_safe_point(self):
        for family in JOBS:
            with self.subTest(family):
                settings = self.write(family, ROWS if family == "gaussian" else 300, 1)
                expected = run(settings)
                self.forget()
                self.assert_same_bits(run_in_pieces(settings, [(1, 1), (1, 2)]), expected)

    def test_stopping_in_another_stage_s_pass_while_the_rows_are_in_memory(self):
        self.write("binomial", ROWS, 1)
        settings = LINEAR + "job.stages=quantiles,linear linear.family=binomial"
        expected = run(settings)
        self.forget()
        results = run_in_pieces(settings, [(1, 1), (1, 1), (2, 1)])
        self.assert_same_bits(results, expected)
        self.assertTrue(any("quantiles" in activity for activity in results["resumed"]))

    def test_an_elastic_net_with_many_levels(self):
        shop, a = np.arange(2000) % 450, self.random.normal(size=2000)
        write_table("part.h5", {"a": a, "shop": shop, "y": a + np.sin(shop) > 0})
        settings = LINEAR + "input.categorical=shop linear.family=binomial linear.lambda=0.01"
        expected = run(settings, ranks=2)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 1), (1, 2)]), expected)

    def test_a_wide_model_on_two_ranks(self):
        x = self.random.normal(size=(2600, 1030))
        y = self.random.poisson(np.exp(2 + x[:, 0] / 3))
        write_table("part.h5", {"X": x, "y": y})
        results = run(LINEAR + "linear.family=poisson", ranks=2)
        means = np.exp(x @ results["linear/coefficients"] + results["linear/intercept"])
        np.testing.assert_allclose((y - means) @ x, 0, atol=1e-8)


if __name__ == "__main__":
    unittest.main()

"""[input] where, against the same job on a table that holds only the chosen rows."""
import unittest
from pathlib import Path

from expressions import mixed_table, options, refusal, run, without_expressions
from jobs import JobTest, job, np, predict, read, run_in_pieces, shardfit, write_table

ROWS = 40000
ALL = ("job.stages=stats,quantiles,covariance,linear,trees input.target=y input.weight=w "
       "trees.rounds=3 ")
WHERE = 'a > -0.5 and town != "Riga"'


class Filters(JobTest):
    def setUp(self):
        super().setUp()
        self.table = mixed_table(self.random, ROWS)
        self.chosen = (self.table["a"] > -0.5) & ~np.isin(self.table["town"], ["Riga", ""])

    def assert_as_if_prefiltered(self, settings, where, chosen, **how):
        write_table("part.h5", self.table)
        write_table("chosen.h5", self.table, chosen)
        results = run(settings, where=where, **how)
        self.assertEqual(results["rows/filtered"], len(chosen) - chosen.sum())
        self.assert_alike(without_expressions(results), run(settings + " input.files=chosen.h5"),
                          1e-9, but=["linear/digits"])

    def test_every_stage_sees_only_the_chosen_rows(self):
        self.assert_as_if_prefiltered(ALL, WHERE, self.chosen, threads=2)
        self.assert_as_if_prefiltered(
            "job.stages=stats,quantiles input.weight=w stats.weighted=true quantiles.weighted=true "
            "quantiles.method=inverted_cdf input.categorical=n", WHERE, self.chosen)

    def test_tiles_blocks_and_ranks_may_be_left_without_rows(self):
        self.table["row"] = row = np.arange(ROWS)
        self.assert_as_if_prefiltered(
            ALL + "input.exclude=row linear.incomplete=mean trees.objective=absolute",
            "row == 5 or 3000 <= row < 3300", (row == 5) | (row >= 3000) & (row < 3300), ranks=3)

    def test_a_wide_model_may_be_left_without_rows_too(self):
        self.table = {f"x{i}": self.random.normal(size=3000) for i in range(300)}
        self.table["row"] = row = np.arange(3000)
        self.assert_as_if_prefiltered("job.stages=covariance,linear input.target=x0 "
                                      "input.exclude=row", "row >= 2000", row >= 2000)

    def test_rows_that_are_left_out_cause_no_refusal_and_add_no_level(self):
        out = ~self.chosen
        self.table |= {
            "keep": self.chosen, "w": np.where(out, -1, self.table["w"]),
            "a": np.where(out, np.inf, self.table["a"]), "y": np.where(out, 1e200, self.table["y"]),
            "n": np.where(out, 2**60, self.table["n"]),
            "town": np.where(out, np.arange(ROWS).astype(str), self.table["town"]),
            "kind": np.where(out, "other", np.where(self.table["y"] > 1, "high", "low"))}
        self.assert_as_if_prefiltered(ALL + "input.exclude=keep,kind input.categorical=n", "keep",
                                      self.chosen)
        self.assert_as_if_prefiltered(
            "job.stages=trees trees.rounds=2 input.target=kind input.features=b", "keep",
            self.chosen)

    def test_rows_that_are_left_out_do_not_count_towards_the_limit_on_levels(self):
        row = np.arange(1100000)
        write_table("part.h5", {"code": row.astype("S7"), "row": row})
        self.assert_refused(refusal("job.stages=stats"), "levels")
        results = run("job.stages=stats", where="row % 100000 == 0")
        self.assertEqual(len(results["level_counts/names"]), 11)

    def test_a_filter_that_passes_all_rows_changes_no_bit(self):
        self.table["y"][::50] = np.nan
        self.table["w"][::70] = 0
        write_table("part.h5", self.table)
        settings = ALL + "validation.fraction=0.3 trees.subsample=0.5"
        self.assert_same_bits(without_expressions(run(settings, where="a < inf")), run(settings))

    def test_a_filter_shifts_no_other_rows_random_choices(self):
        """One stump parts the halves, so a leaf tells which rows of its half were drawn."""
        half = self.random.integers(0, 2, ROWS)
        write_table("part.h5", {"half": half, "a": self.table["a"],
                                "y": 100 * half + self.random.random(ROWS)})
        settings = ("job.stages=stats,trees input.target=y input.features=half trees.rounds=1 "
                    "trees.max_depth=1 trees.learning_rate=1 trees.l2=0 trees.subsample=0.3 "
                    "validation.fraction=0.4")
        first = int(np.flatnonzero(half == 1)[0])
        leaves = []
        for where in None, "half == 1 or a > 0":
            for objective in "squared", "absolute":
                run(f"{settings} trees.objective={objective}", where=where)
                leaves.append(predict()["trees/prediction"][first])
        np.testing.assert_allclose(leaves[2:], leaves[:2], 1e-6)

        def total(where):
            return run("job.stages=stats input.features=r", {"r": "random(3)"}, where)["stats/sum"]
        np.testing.assert_allclose(total("a > 0") + total("a <= 0"), total(None), 1e-12)

    def test_cuts_come_from_the_chosen_rows_however_few_or_many(self):
        rows = 600000
        x, pick = self.random.normal(size=rows), self.random.random(rows)
        self.table = {"x": np.where(pick < 0.001, x / 1000 + 50, x), "pick": pick, "y": x}
        settings = "job.stages=trees input.target=y input.features=x trees.rounds=2"
        self.assert_as_if_prefiltered(settings, "pick < 0.001", pick < 0.001)

        results = run(settings, where="x > 0", ranks=2, threads=2)
        chosen = np.sort(self.table["x"][self.table["x"] > 0])
        cuts = results["trees/bins/cuts"]
        np.testing.assert_allclose(np.searchsorted(chosen, cuts) / len(chosen),
                                   np.arange(1, len(cuts) + 1) / (len(cuts) + 1), atol=0.004)
        self.assertEqual(len(cuts), 254)
        self.assert_same_bits(run(settings, where="x > 0"), results)

    def test_validation_files_are_filtered_too(self):
        write_table("part.h5", self.table, slice(30000))
        write_table("held.h5", self.table, slice(30000, None))
        results = run(ALL + "validation.files=held.h5", where=WHERE)
        self.assertEqual(
            [results[f"rows/{name}"] for name in ("training", "validation", "filtered")],
            [self.chosen[:30000].sum(), self.chosen[30000:].sum(), (~self.chosen).sum()])
        self.forget()
        write_table("held.h5", self.table, ~self.chosen)
        self.assert_refused(refusal(ALL + "validation.files=held.h5", where=WHERE),
                            "chooses none", "of the validation files")

    def test_a_filter_that_leaves_no_rows_is_refused(self):
        write_table("part.h5", self.table)
        for settings in ALL, "job.stages=quantiles", "job.stages=linear input.target=y "\
                                                     "input.features=a":
            self.assert_refused(refusal(settings, where="a > 99"), "none of the 40000 rows")
            self.assertFalse(Path("results.h5").exists())

    def test_layouts_kernels_and_restarts_change_no_bit(self):
        write_table("part-0.h5", self.table, slice(11111))
        write_table("part-1.h5", self.table, slice(11111, None))
        settings = ("job.stages=stats,quantiles,trees input.target=y trees.rounds=2 "
                    "trees.subsample=0.7 validation.fraction=0.2 columns.l=log(b)*random(1) "
                    "columns.t=if(n>3,town,'none') input.where=sqrt(a+1)>0.4 ")
        expected = run(settings)
        a, b = self.table["a"], self.table["b"]
        self.assertEqual(list(expected["expressions/undefined"]),
                         [((a > -0.84) & (b < 0)).sum(), 0, (a < -1).sum()])
        self.assert_same_bits(run(settings, ranks=3, threads=2, SHARDFIT_KERNELS="portable"),
                              expected)
        self.forget()
        pieces = run_in_pieces(settings, [(1, 1), (2, 1), (1, 3)])
        self.assert_same_bits(pieces, expected)
        for pass_name in "expressions", "trees":
            self.assertTrue(any(pass_name in line and "100%" not in line
                                for line in pieces["resumed"]), pieces["resumed"])
        self.assert_same_bits({**expected, "log": job(settings + "trees.rounds=4"), **read()},
                              run(settings + "trees.rounds=4"))

    def test_updates_and_merges_add_up_although_a_partition_has_no_chosen_row(self):
        columns = {"root": "sqrt(b)", "big": 'if(n > 3, "yes", "no")'}
        self.table["a"][10000:15000] = -9
        for features in "a,root,town,big", "a,root":
            settings = ("job.stages=stats,covariance,linear input.target=y "
                        f"input.features={features} ")
            given = options(columns, WHERE)
            for path in Path().glob("*.h5"):
                path.unlink()
            for part, rows in enumerate([slice(10000), slice(10000, 15000), slice(15000, None)]):
                write_table(f"part-{part}.h5", self.table, rows)
                job(settings + "output.file=updated.h5", "update", given)
            job(settings + "input.files=part-0.h5,part-1.h5 output.file=first.h5", options=given)
            job(settings + "input.files=part-2.h5 output.file=second.h5",
                options=options(columns, "(a>-.5) AND town!='Riga'"))
            shardfit("merge", "first.h5", "second.h5", "-o", "merged.h5")
            whole = run(settings, columns, WHERE)
            self.assertGreater(whole["expressions/undefined"][0], 0)
            self.assert_alike(read("updated.h5"), whole, 1e-9)
            self.assert_alike(read("merged.h5"), whole, 1e-9)


if __name__ == "__main__":
    unittest.main()

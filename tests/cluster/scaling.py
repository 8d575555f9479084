"""What /run says of the phases, and how traffic and memory grow with ranks and rows."""
import os
import subprocess
import sys
import unittest

from jobs import SOURCE, JobTest, job, np, run, run_in_pieces, write_table

COLUMNS = ("names", "seconds", "collectives", "batches", "bytes", "imbalance")
TREES = "job.stages=trees input.target=y trees.rounds=2 "


def phases_of(results):
    rows = zip(*(results[f"run/phases/{column}"] for column in COLUMNS), strict=True)
    return {row[0]: dict(zip(COLUMNS, row)) for row in rows}


class Scaling(JobTest):
    def write(self, rows, features):
        x = self.random.normal(size=(features, rows))
        write_table("part.h5", {**{f"x{i}": v for i, v in enumerate(x)}, "y": x.sum(axis=0)})

    def test_phases_account_for_the_whole_attempt(self):
        self.write(2000, 2)
        results = run(TREES + "job.stages=linear,trees trees.max_depth=3 checkpoint.interval=0",
                      ranks=2)
        phases = phases_of(results)
        self.assertLessEqual({"start", "open", "pass 1: rows, linear, trees", "solve 1: linear",
                              "load: trees", "rounds: trees", "checkpoints"}, set(phases))
        self.assertEqual(len(phases), len(results["run/phases/names"]))
        self.assertGreater(min(results["run/phases/seconds"]), 0)
        self.assertLessEqual(sum(results["run/phases/seconds"]), results["run/seconds"])
        self.assertEqual({name: phase["batches"] for name, phase in phases.items()
                          if phase["batches"]}, {"rounds: trees": 2 * 3})
        self.assertEqual(len(results["run/rank_bytes"]), 2)
        self.assertLessEqual(max(results["run/rank_bytes"]), sum(results["run/phases/bytes"]))
        np.testing.assert_allclose(results["run/phases/imbalance"], 1.5, atol=0.5 + 1e-9)

    def test_phases_are_those_of_the_last_attempt(self):
        self.write(2000, 2)
        phases = phases_of(run_in_pieces(TREES + "trees.max_depth=3", [(1, 1)]))
        self.assertEqual([name for name in phases if name.startswith("pass")], [])
        self.assertEqual(phases["rounds: trees"]["batches"], 3)
        self.assertEqual({phase["bytes"] for phase in phases.values()}, {0})

    def test_long_histograms_are_summed_on_an_odd_number_of_ranks(self):
        """The last batches take several messages, and at two steps a rank has no partner."""
        self.write(70000, 7)
        settings = TREES + "trees.rounds=1 trees.max_depth=9"
        self.assert_same_bits(run(settings, ranks=5), run(settings))

    def test_ranks_count_the_childrens_rows_first_only_where_hessians_mislead(self):
        """The few rows above the cut outweigh the many below. Threads share the pieces."""
        x = self.random.normal(size=(6, 20000))
        write_table("part.h5", {**{f"x{i}": v for i, v in enumerate(x)},
                                "y": 9 * (x[0] > 1) + x.sum(axis=0), "w": 1 + 99 * (x[0] > 1)})
        settings = TREES + "input.features=x* trees.max_depth=6 "
        collectives = []
        for weights in "", "input.weight=w":
            results = run(settings + weights, ranks=2, threads=2, OMP_WAIT_POLICY="passive")
            self.assert_same_bits(results, run(settings + weights))
            rounds = phases_of(results)["rounds: trees"]
            self.assertEqual(rounds["batches"], 2 * 6)
            collectives.append(rounds["collectives"])
        self.assertEqual(collectives[1] - collectives[0], 5, "in the second tree, below the root")

    def test_a_job_without_a_launcher_does_without_mpi(self):
        """Which could not start with these transports."""
        self.write(2000, 2)
        self.assertIn("wrote results.h5", job(TREES, UCX_TLS="none-such"))

    def test_levels_that_are_too_many_only_together_are_refused(self):
        write_table("part.h5", {"key": np.arange(2**20 + 1), "y": np.ones(2**20 + 1, "u1")})
        self.assert_refused(job(TREES + "input.categorical=key", ranks=2, status=2),
                            "'key'", "1048576 levels")

    def test_traffic_and_memory_are_flat(self):
        done = subprocess.run(
            [sys.executable, SOURCE / "tools/scaling", "--shardfit", os.environ["SHARDFIT"],
             "--mpiexec", os.environ["MPIEXEC"], "counts", "--ranks", "2", "5", "--rows", "131072"],
            capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"\n\| 2 \| 2 \|.*\n\| 5 \| 2 \|")


if __name__ == "__main__":
    unittest.main()

"""A key from a subgroup is stored under its path, which may nest deeper than all else."""
import unittest

from jobs import JobTest, np, run, run_in_pieces, shardfit, write_table

KEY = "/".join("abcdefghijk")


class DeepKeys(JobTest):
    def test_a_job_resumes_and_its_results_are_read(self):
        write_table("part.h5", {KEY: np.arange(60000) % 5, "x": self.random.normal(size=60000)})
        settings = f"job.stages=stats input.features=x groups.by={KEY}"
        whole = run(settings)
        self.forget()
        pieces = run_in_pieces(settings, [(1, 1)])
        self.assertTrue(pieces["resumed"])
        self.assert_same_bits(pieces, whole)
        shardfit("show", "results.h5")


if __name__ == "__main__":
    unittest.main()

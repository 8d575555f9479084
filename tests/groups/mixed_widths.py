"""Keys and levels that are float32 in some partitions and float64 in others."""
import itertools
import unittest

from jobs import JobTest, job, np, predict, read, run, shardfit, write_table
from numpy.testing import assert_array_equal

JOB = "job.stages=stats,histograms groups.by=k,n histograms.h=levels(k) "


class MixedWidths(JobTest):
    def write(self, *keys):
        for index, key in enumerate(keys):
            count = np.arange(len(key))
            write_table(f"part{index}.h5", {"k": key, "n": count % 2, "x": count + 10.0 * index})
            job(JOB + f"input.files=part{index}.h5 output.file={index}.h5")

    def test_parts_merge_as_one_job_rounds_them(self):
        self.write(np.float32([0.1, 0.7, np.nan]), [0.1, 0.3, 0.7, 0.7, -1e-60], [0.3, 2**24 + 1])
        whole = run(JOB)
        assert_array_equal(whole["histograms/h/counts"], [1, 2, 2, 3, 1])
        for order in itertools.permutations("012"):
            shardfit("merge", *(f"{part}.h5" for part in order), "-o", "".join(order) + ".h5")
            self.assert_alike(read("".join(order) + ".h5"), whole, 1e-14)
        for first in 0, 1:
            run(JOB + f"input.files=part{first}.h5")
            job(JOB, "update", ranks=2)
            self.assert_alike(read(), whole, 1e-14)

    def test_values_that_would_become_one_are_refused(self):
        self.write([0.3, 0.1 + 0.2], np.float32([0.3]))
        for stage in "stats groups.by=k", "histograms histograms.h=levels(k)":
            run(f"job.stages={stage} input.files=part0.h5")
            self.assert_refused(job(f"job.stages={stage}", "update", status=2), "'k'", "float32")

    def test_predict_finds_groups_in_either_width_and_refuses_text(self):
        table = {"x": np.arange(8.0) // 2, "y": np.arange(8.0) % 2}
        for fitted, scored in itertools.permutations([np.float32, np.float64]):
            write_table("part.h5", {**table, "k": fitted([0.1, 0.7] * 4)})
            run("job.stages=linear input.target=y groups.by=k")
            write_table("new.h5", {"x": [1, 1, 1], "k": scored([0.7, 0.1, 0.2])})
            assert_array_equal(predict("new.h5")["linear/prediction"], [1, 0, np.nan])
        write_table("new.h5", {"x": [1], "k": ["0.1"]})
        self.assert_refused(shardfit("predict", "results.h5", "new.h5", "-o", "text.h5", status=2),
                            "'k' was numeric in the job, but is text")


if __name__ == "__main__":
    unittest.main()

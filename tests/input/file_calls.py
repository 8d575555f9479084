"""Where each call to the file system waits, a job makes few calls, and shares them among ranks."""
import os
import unittest
from collections import Counter, namedtuple
from pathlib import Path

from jobs import JobTest, h5py, np, run, write_table
from twins import write_virtual

Call = namedtuple("Call", "rank name file bytes")


class Calls(JobTest):
    def trace(self, settings="job.stages=stats", **how):
        """The job's calls on its input. Its results must be those of a job that never waits."""
        expected = run(settings)
        Path("trace.txt").unlink(missing_ok=True)
        results = run(settings, LD_PRELOAD=f"{os.environ['SHARDFIT_BUILD']}/liblatency.so",
                      LATENCY_PATHS="*/part*.h5", LATENCY_MICROSECONDS="2000",
                      LATENCY_TRACE="trace.txt", **how)
        self.assert_same_bits(results, expected)
        np.testing.assert_array_equal(results["run/input/pass/digests"],
                                      expected["run/input/pass/digests"])
        lines = (line.split("\t") for line in Path("trace.txt").read_text().splitlines())
        return [Call(int(rank), name, Path(path).name, int(size))
                for rank, name, path, size in lines]

    def assert_large_reads(self, calls, passes=1):
        sizes = [call.bytes for call in calls if call.name == "read"]
        size = Path("part.h5").stat().st_size
        self.assertLess(len(sizes), passes * (25 + size / 1e6))
        self.assertLess(sum(sizes), passes * (1.3 * size + 2e6))

    def test_requests_are_large_for_columns_and_for_a_matrix(self):
        x = self.random.normal(size=(400_000, 6))
        for columns in {"X": x}, {f"x{i}": x[:, i].astype(f"f{4 << i % 2}") for i in range(6)}:
            write_table("part.h5", columns)
            self.assert_large_reads(self.trace())

    def test_the_next_request_is_fetched_ahead(self):
        write_table("part.h5", {"x": self.random.normal(size=2_000_000)})
        ahead = sum(call.bytes for call in self.trace() if call.name == "advise")
        self.assertGreater(ahead, 10e6)

    def test_small_chunks_that_were_written_in_turns_are_read_together(self):
        with h5py.File("part.h5", "w", libver="latest") as file:
            columns = [file.create_dataset(name, (200_000,), "f8", chunks=(2000,), fletcher32=True)
                       for name in "abcd"]
            for start in range(0, 200_000, 2000):
                for column in columns:
                    column[start:start + 2000] = self.random.normal(size=2000)
                file.flush()
        self.assert_large_reads(self.trace())

    def test_texts_are_read_in_large_requests(self):
        words = np.array([f"word{i % 50}" for i in range(200_000)], h5py.string_dtype())
        write_table("part.h5", {"k": words, "y": self.random.normal(size=len(words))})
        self.assert_large_reads(self.trace("job.stages=stats input.where=k!='word7'"), passes=2)

    def test_a_virtual_source_is_not_opened_for_each_window(self):
        write_table("part.h5", {"x": self.random.normal(size=400_000)})
        write_virtual("view.h5", (400_000,),
                      [(np.s_[:], h5py.VirtualSource("part.h5", "x", (400_000,)))])
        calls = self.trace("job.stages=stats input.files=view.h5")
        self.assert_large_reads(calls)
        self.assertLessEqual(sum(call.name == "open" for call in calls), 5)

    def test_partitions_cost_few_calls_and_ranks_share_them(self):
        for i in range(12):
            write_table(f"part-{i:02}.h5", {f"x{c}": np.arange(16384.) + c for c in range(10)})
        calls = self.trace(ranks=3)
        metadata = Counter(call.file for call in calls if call.name not in ("read", "advise"))
        self.assertLessEqual(metadata["part-05.h5"], 14)
        self.assertLessEqual(sum(call[1:3] == ("read", "part-05.h5") for call in calls), 16)
        openers = {(call.file, call.rank) for call in calls if call.name == "open"}
        self.assertEqual(sorted(openers), [(f"part-{i:02}.h5", i // 4) for i in range(12)])


if __name__ == "__main__":
    unittest.main()

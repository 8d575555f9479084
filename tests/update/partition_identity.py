"""Which files `update`, `merge` and `run` take for partitions that results hold already."""
import os
import shutil
import unittest
from pathlib import Path

from jobs import JobTest, h5py, job, np, read, run, shardfit, write_table

STATS = "job.stages=stats "


def write_day(path, rain=0.0):
    """All days have one size and one modification time, as after unpacking an archive."""
    write_table(path, {"rain": np.full(24, rain)})
    os.utime(path, (1e9, 1e9))


def update(settings="", **how):
    return job(STATS + settings, "update", **how)


def counted(path="results.h5"):
    return read(path)["stats/count"][0]


def as_format_1(started, digest):
    with h5py.File("results.h5", "r+") as results:
        for name in "inodes", "revisions", "change_times":
            results["run/input"].pop(name, None)
        del results["run/started"]
        results["run/started"] = started
        results["run/input/pass/digests"][0] = digest


class Identity(JobTest):
    def test_dry_days_all_count(self):
        for day, rain in enumerate([0, 1.5, 0, 0]):
            write_day(f"part-{day}.h5", rain)
            log = update(ranks=1 + day % 2)
            job(STATS + f"input.files=part-{day}.h5 output.file=day-{day}.h5")
        self.assertIn("counted too: part-3.h5 (as part-0.h5)", log)
        updated = read()
        self.assertEqual(counted(), 96)
        self.assertIn("nothing is new", update())
        shardfit("merge", *Path().glob("day-*.h5"), "-o", "merged.h5", ranks=2)
        self.assert_same_bits(read("merged.h5"), updated)
        self.assert_same_bits(run(STATS), updated)
        self.forget()
        update()
        self.assertEqual(counted(), 96)

    def test_a_job_may_name_the_new_day_alone(self):
        for day in range(3):
            write_day(f"part-{day}.h5")
            update(f"input.files=part-{day}.h5")
        self.assertEqual(counted(), 72)

    def test_renamed_days_count_once_beside_a_new_one(self):
        for day in range(3):
            write_day(f"part-{day}.h5")
        update()
        for day in range(3):
            os.rename(f"part-{day}.h5", f"part-old-{day}.h5")
        write_day("part-0.h5")
        log = update(ranks=2)
        self.assertIn("new: 1 of 4", log)
        self.assertIn("part-old-1.h5 (was part-1.h5)", log)
        self.assertEqual(counted(), 96)
        self.assertEqual(list(read()["run/input/files"]),
                         ["part-old-0.h5", "part-old-1.h5", "part-old-2.h5", "part-0.h5"])

    def test_a_move_to_another_file_system_counts_once(self):
        write_day("here/day.h5")
        os.utime("here/day.h5", (1e9, 1e9 + 0.123))
        update("input.files=here")
        shutil.copytree("here", "there")
        shutil.rmtree("here")
        self.assertIn("nothing is new", update("input.files=there"))

    def test_a_doubt_is_refused_until_the_user_decides(self):
        for old_stays, new in ((False, "b/tuesday.h5"), (False, "b/monday.h5"),
                               (True, "b/monday.h5")):
            for ruling, rows in ("new", 48), ("moved", 24):
                write_day("a/monday.h5")
                update("input.files=a")
                if not old_stays:
                    os.remove("a/monday.h5")
                write_day(new)
                self.assert_refused(update("input.files=b", status=2, ranks=2), new, "a/monday.h5",
                                    "equal_partitions=new", "equal_partitions=moved")
                update(f"input.files=b input.equal_partitions={ruling}")
                self.assertIn("nothing is new", update("input.files=b"))
                self.assertEqual(counted(), rows)
                self.forget()
                os.remove(new)

    def test_a_copy_is_in_doubt_once_its_original_is_rewritten(self):
        write_day("today.h5", 1.0)
        update("input.files=today.h5")
        shutil.copy("today.h5", "monday.h5")
        write_day("today.h5", 2.0)
        self.assert_refused(update("input.files=monday.h5", status=2), "equal_partitions=moved")

    def test_one_path_may_lead_to_another_day(self):
        for day in "monday", "tuesday":
            write_day(f"{day}.h5")
        os.symlink("monday.h5", "latest.h5")
        update("input.files=latest.h5")
        os.remove("latest.h5")
        os.symlink("tuesday.h5", "latest.h5")
        self.assert_refused(update("input.files=latest.h5", status=2), "equal_partitions=new")
        update("input.files=latest.h5 input.equal_partitions=new")
        self.assertEqual(counted(), 48)

    def test_format_1_trusts_a_file_that_has_not_changed_since_it_started(self):
        """A digest that is not the file's shows whether the file is hashed."""
        write_day("part-0.h5")
        update()
        as_format_1("2200-01-01T00:00:00Z", digest=1)
        self.assertIn("nothing is new", update())
        self.assertIn("is finished", job(STATS))
        as_format_1("2000-01-01T00:00:00Z", digest=1)
        self.assert_refused(job(STATS, status=2), "part-0.h5 have changed")
        os.rename("part-0.h5", "part-renamed.h5")
        self.assert_refused(update(status=2), "part-renamed.h5", "took its fill values for data")

    def test_a_merge_refuses_one_file_twice_and_asks_in_doubt(self):
        new = ["--set", "input.equal_partitions=new"]
        write_day("monday.h5")
        job(STATS + "input.files=monday.h5 output.file=a.h5")
        os.rename("monday.h5", "renamed.h5")
        job(STATS + "input.files=renamed.h5 output.file=b.h5")
        self.assert_refused(shardfit("merge", "a.h5", "b.h5", "-o", "out.h5", *new, status=2),
                            "renamed.h5", "monday.h5", "count twice")
        write_day("tuesday.h5")
        job(STATS + "input.files=tuesday.h5 output.file=c.h5")
        self.assert_refused(shardfit("merge", "a.h5", "c.h5", "-o", "out.h5", status=2, ranks=2),
                            "tuesday.h5", "equal_partitions=new")
        shardfit("merge", "a.h5", "c.h5", "-o", "out.h5", *new)
        self.assertEqual(counted("out.h5"), 48)

    def test_one_dry_day_does_not_stand_in_for_another(self):
        for day in range(2):
            write_day(f"part-{day}.h5")
        job(STATS)
        job(STATS + "input.files=part-0.h5 output.file=first.h5")
        self.assert_refused(shardfit("merge", "first.h5", "-o", "results.h5", status=2),
                            "part-1.h5, which would be lost")
        os.remove("part-1.h5")
        self.assert_refused(job(STATS, options=["--fresh"], status=2), "part-1.h5, which is gone")

    def test_other_rows_of_the_same_size_and_time_are_noticed(self):
        def replace():
            write_day("next.h5", 1.0)
            os.replace("next.h5", "rows.h5")

        def overwrite():
            with h5py.File("rows.h5", "r+") as partition:
                partition["rain"][:] = 1
            os.utime("rows.h5", (1e9, 1e9))

        with h5py.File("sidecar.h5", "w") as sidecar:
            sidecar["rain"] = h5py.ExternalLink("rows.h5", "rain")
        for files in "rows.h5", "sidecar.h5":
            for change in replace, overwrite:
                settings = f"input.files={files}"
                write_day("rows.h5")
                run(STATS + settings)
                change()
                self.assert_refused(job(STATS + settings, status=2),
                                    f"rows of {files} have changed")
                self.assert_refused(update(settings, status=2), f"{files} has other rows")


if __name__ == "__main__":
    unittest.main()

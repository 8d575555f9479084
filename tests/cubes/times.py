"""CF times give cftime's dates in every calendar, whatever units each partition counts in."""
import unittest

import cftime
from cubes import CubeTest
from jobs import h5py, job, np, predict, read, run, shardfit

CALENDARS = "standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"
UNITS = "days since 1850-01-01", "hours since 2001-02-28 06:00", "seconds since 1700-1-1 0:0 +02:00"


def write_times(path, values, units, calendar):
    with h5py.File(path, "w") as file:
        file["time"], file["y"] = values, np.arange(len(values)) % 5.0
        file["time"].attrs.update(units=units, calendar=calendar)


class Times(CubeTest):
    def write_parts(self, calendar):
        """Returns the times of all partitions in the units of the first."""
        days = self.random.integers(0, 400_000, (len(UNITS), 50)) / 4
        for part, units in enumerate(UNITS):
            dates = cftime.num2date(days[part], UNITS[0], calendar)
            write_times(f"part{part}.h5", cftime.date2num(dates, units, calendar), units, calendar)
        return days.ravel()

    def assert_dates(self, times, units, calendar):
        dates = cftime.num2date(times, units, calendar)
        results = run("job.stages=stats input.features=time,stamp columns.stamp="
                      "year(time)*1e6+month(time)*1e4+day(time)*100+hour(time)")
        stamps = [int(f"{d.year}{d.month:02}{d.day:02}{d.hour:02}") for d in dates]
        self.assertEqual(list(results["stats/sum"]), [times.sum(), sum(stamps)])
        return results

    def test_partitions_are_converted_to_the_units_of_the_first(self):
        for calendar in CALENDARS:
            results = self.assert_dates(self.write_parts(calendar), UNITS[0], calendar)
            self.assertIn("are converted in time", results["log"])

    def test_months_count_where_all_are_as_long(self):
        write_times("part.h5", np.arange(30) + 0.5, "months since 1960-01-01", "360_day")
        self.assert_dates(np.arange(30) + 0.5, "months since 1960-01-01", "360_day")
        write_times("part.h5", [1], "months since 1960-01-01", "standard")
        write_times("part2.h5", [1], "months since 1961-01-01", "standard")
        self.assert_unreadable("part*.h5", "/", "part2.h5", "months since 1961")

    def test_other_calendars_are_refused(self):
        write_times("part0.h5", [1], UNITS[0], "noleap")
        for units in UNITS[:2]:
            write_times("part1.h5", [1], units, "360_day")
            self.assert_unreadable("part*.h5", "/", "part1.h5", "'360_day'", "'noleap'")

    def test_update_and_predict_take_the_units_of_the_results(self):
        days = self.write_parts("noleap")
        settings = "job.stages=stats,linear input.target=y "
        expected = run(settings)
        self.forget()
        job(settings + "input.files=part0.h5")
        job(settings + "input.files=part2.h5,part1.h5", "update")
        self.assert_alike(read(), expected, 1e-12, but=["linear/digits"])
        self.assertIn("nothing is new", job(settings, "update"))
        scores = predict("part1.h5", "--keep", "time")
        np.testing.assert_array_equal(scores["columns/time"], days[50:100])
        np.testing.assert_array_equal(scores["linear/prediction"],
                                      predict("part*.h5")["linear/prediction"][50:100])

    def test_a_corrected_origin_counts_as_a_change(self):
        self.write_parts("noleap")
        run("job.stages=stats")
        with h5py.File("part1.h5", "a") as file:
            file["time"].attrs["units"] = "hours since 2002-01-01"
        self.assert_refused(job("job.stages=stats", status=2), "part1.h5", "changed")

    def test_sums_in_different_units_are_not_merged(self):
        self.write_parts("noleap")
        for part in 0, 1:
            job(f"job.stages=stats input.files=part{part}.h5 output.file={part}.out")
        log = shardfit("merge", "0.out", "1.out", "-o", "all.out", status=2)
        self.assert_refused(log, UNITS[1])


if __name__ == "__main__":
    unittest.main()

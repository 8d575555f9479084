"""The order of a cube's rows, and its converted times, keep their bits from commit to commit."""
import unittest

from golden import GoldenTest, uniform
from jobs import h5py, np, predict, run

UNITS = "days since 1850-01-01", "hours since 1851-03-02 07:00"


class GoldenCubes(GoldenTest):
    def test_cubes(self):
        for part, units in enumerate(UNITS):
            with h5py.File(f"cube-{part}.h5", "w") as file:
                file["tas"] = uniform(part).reshape(100, 20, 35).astype(np.float32)
                for axis, name in enumerate(("time", "lat", "lon")):
                    file[name] = np.arange(file["tas"].shape[axis]) * 1.5
                    file["tas"].dims[axis].label = name
                file["time"].attrs.update(units=units, calendar="noleap")
        settings = "job.stages=stats,quantiles,trees trees.rounds=3 trees.subsample=0.5 " \
                   "input.files=cube-*.h5 input.target=tas "
        self.note("turned", run(settings + "input.dimensions=lon,time,lat"))
        self.note("stored", run(settings))
        self.note("stored-predict", predict("cube-*.h5"))
        self.assert_golden("cubes")


if __name__ == "__main__":
    unittest.main()

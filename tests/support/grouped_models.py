"""Tables with groups, and comparisons of each group's results with a job on its rows alone."""
from jobs import JobTest, np, read, run, write_table
from numpy.testing import assert_allclose, assert_array_equal


def named(x):
    return {f"x{c}": x[:, c] for c in range(x.shape[1])}


def of_group(results, stage, group):
    """The datasets of a stage that have a row for each group, with that group's row."""
    count, prefix = len(results["groups/rows"]), f"groups/{stage}/"
    return {path[len(prefix):]: value[group] for path, value in results.items()
            if path.startswith(prefix) and np.ndim(value) and len(value) == count
            and value.dtype.kind in "if"}


def reasons(results, stage="linear"):
    return list(results[f"groups/{stage}/reason_names"][results[f"groups/{stage}/reason"]])


class GroupedTest(JobTest):
    def regression(self, sizes, columns, shuffle=True):
        """A table with the key `g`, in which each group has a model of its own."""
        g = np.repeat(np.arange(len(sizes)), sizes)
        g = self.random.permutation(g) if shuffle else g
        x = self.random.normal(size=(len(g), columns)) + self.random.normal(size=columns)
        slopes = self.random.normal(size=(len(sizes), columns))
        y = g % 7 + np.sum(x * slopes[g], 1) + self.random.normal(size=len(g))
        return {"g": g, **named(x), "y": y}

    def assert_as_alone(self, table, settings, stage, groups, tolerance=1e-10, but=()):
        """Returns the grouped results. Their number of groups must differ from every other axis."""
        write_table("part.h5", table)
        grouped = run(settings + " groups.by=g")
        for group in groups:
            write_table("part.h5", table, table["g"] == grouped["groups/keys/g"][group])
            alone = run(settings + " input.exclude=g")
            own = of_group(grouped, stage, group)
            self.assertEqual(own["reason"], 0)
            for path, expected in alone.items():
                name = path.removeprefix(stage + "/")
                if name == path or name in ("condition", "digits", *but) or "/gaps/" in path:
                    continue
                # Groups have no intervals, and so nothing to calibrate them by.
                if name.startswith(("design/", "conformal/")) or name.endswith("digest"):
                    continue
                if name in own:
                    assert_allclose(own[name], expected, tolerance, tolerance, err_msg=path)
                else:
                    assert_array_equal(grouped["groups/" + path], expected, path)
        write_table("part.h5", table)
        run(settings + " groups.by=g")
        return read()

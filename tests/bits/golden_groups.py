"""Grouped statistics keep their bits from commit to commit."""
import unittest

from golden import GoldenTest
from jobs import job, read, run

STATS = "job.stages=stats input.features=a,b,skewed,gappy,offset,large "


class GoldenGroups(GoldenTest):
    def test_groups(self):
        self.note("plain", run(STATS + "groups.by=town,month"))
        self.note("weighted", run(STATS + "groups.by=kind,flag input.weight=w stats.weighted=true"))
        run(STATS + "groups.by=rare input.files=part-0.h5")
        job(STATS + "groups.by=rare", "update")
        self.note("updated", read())
        self.assert_golden("groups")


if __name__ == "__main__":
    unittest.main()

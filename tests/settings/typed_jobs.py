"""Slips in typing a job file are refused, rather than read as another job."""
import os
import unittest
from pathlib import Path

from jobs import JobTest, read, shardfit, write_table

HEAD = "[job]\nstages = stats\n[input]\nfiles = part.h5\n"
OUTPUT = "[output]\nfile = results.h5\n"


class TypedJobs(JobTest):
    def attempt(self, text, status):
        write_table("part.h5", {"x": [1.0, 2.0, 9.0], "y": [5.0, 7.0, 3.0]})
        Path("job.ini").write_text(HEAD + text, encoding="utf-8")
        return shardfit("run", "job.ini", status=status)

    def test_slips(self):
        for text, *parts in [
                (OUTPUT + "[input] exclude = y\n", "line 7", "text follows [input]"),
                ('[output]\nfile = "run #1.h5"\n', "line 6", "even inside quotes"),
                ("missing = -1,\n  'a ; b'\n" + OUTPUT, "line 6", "even inside quotes"),
                ("missing = ?, #N/A\n" + OUTPUT, "line 5", "ends in a comma"),
                ("[output]\nfile = ~/results.h5\n", "[output] file", "not expanded"),
                (OUTPUT + "[checkpoint]\ndirectory = $SCRATCH/c\n", "directory", "not expanded"),
                ("[output]\nfile = “results.h5”\n", "straight quotes"),
                ("[output]\nfile = results.h5;note\n", "a remark starts"),
                ("[output]\nfile = results.h5 // note\n", "a remark starts"),
                (OUTPUT + "  stray words\n", "text follows the name")]:
            self.assert_refused(self.attempt(text, 2), *parts)
            self.assertEqual(sorted(os.listdir()), ["job.ini", "part.h5"])

    def test_indented_keys_with_colons_and_remarks_with_quotes(self):
        self.attempt("[input]\n  missing: x:9, ; it's odd\n    y:7\n  features: 'x', y # \"y\"\n"
                     "[output] ; where\n  file: results.h5\n", 0)
        self.assertEqual(read()["stats/mean"].tolist(), [1.5, 4.0])


if __name__ == "__main__":
    unittest.main()

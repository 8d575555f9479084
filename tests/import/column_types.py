"""The types and missing values that `import` chooses, what it says of them, and the options."""
import math
import shutil
import unittest

from imports import ImportTest


def column(cells):
    return "x\n" + "\n".join(cells.split()) + "\n"


class Types(ImportTest):
    def test_each_column_is_described(self):
        log = self.attempt("n,x,ok,flag,day,word\n1,NA,true,true,3/4/2020,red\n"
                           "2,,false,?,13/4/2020,n/a\n3,null,true,true,,\n"
                           "4,NA,true,true,,blue\n5,-999,true,true,,blue\n6,0.5,true,true,,blue\n",
                           "--missing=-999")
        self.assertEqual([line.split("] ", 1)[1] for line in log.splitlines()[:-1]], [
            "column 'n': int64; 0 missing",
            "column 'x': float64; 5 missing: 1 empty, 2 'NA', 1 'null', 1 '-999'",
            "column 'ok': boolean; 0 missing",
            "column 'flag': boolean as float64; 1 missing: 1 '?'",
            "column 'day': date as float64, day first; 4 missing: 4 empty",
            "column 'word': text; 2 missing: 1 empty, 1 'n/a'"])

    def test_codes_stay_text(self):
        for cells in ["12E3 45E1", "12e3 451e10", "1234 12E3 5678", "12E3 45A1 77E2",
                      "0123E4 12E30", "00123 45", "123456789012345678901 7"]:
            self.assert_imports(column(cells), {"x": cells.split()}, "like a code", "--float 'x'")
        self.assert_imports(column("12E3 45E1"), {"x": [12000, 450]}, "'x': float64",
                            options=["--float=x"])

    def test_numbers_with_exponents_stay_numbers(self):
        for cells in ["1.5E3 2E3", "1e+05 2e-3", "12E3 0.5", "12E3 -450"]:
            log = self.assert_imports(column(cells), {"x": list(map(float, cells.split()))})
            self.assertNotIn("code", log)
        for cells in ["1E5 2E3", "1 20 12e3", "Inf Inf"]:
            self.assert_imports(column(cells), {"x": list(map(float, cells.split()))},
                                "was read as a number", "--text 'x'")

    def test_words_that_resemble_values(self):
        for cells in ["Inf Sup Inf", "T F T", "yes no"]:
            self.assert_imports(column(cells), {"x": cells.split()}, "'x': text")
        self.assert_imports(column("Inf 1.5"), {"x": [math.inf, 1.5]})
        self.assert_imports(column("Brick None"), {"x": ["Brick", "None"]}, "--missing 'x:None'")
        self.assert_rejects(column("1 None 2"), "'None'", "--missing")

    def test_a_type_may_be_chosen(self):
        self.assert_imports(
            "a,b,c,d,e\n01,T,,1,1\n,no,,2,2\n",
            {"a": [1, None], "b": [True, False], "c": [None, None], "d": [1, 2], "e": ["1", "2"]},
            "'a': int64", "'b': boolean;", "'c': date", "'d': float64",
            options=["--text=*", "--integer=a", "--boolean=b", "--date=c", "--float=d"])
        for option, cells in [("integer", "1 1.5"), ("integer", "1 99999999999999999999"),
                              ("boolean", "1 2"), ("date", "2020-01-01 5")]:
            self.assert_rejects(column(cells), "line 3", options=[f"--{option}=x"])


class Missing(ImportTest):
    def test_words_that_are_spelled_like_the_others_are_text(self):
        for cells in ["US NA DE", "us na de", "K Na Cl", "JFK NAN LAX", "Smith Null", "Nan Bo"]:
            word = next(cell for cell in cells.split() if cell[0] in "Nn")
            self.assert_imports(column(cells), {"x": cells.split()}, "text; 0 missing",
                                f"--missing 'x:{word}'")

    def test_among_other_words_they_are_missing(self):
        for cells in ["male NA female", "M NA F", "YES NA NO", "N14228 NA N24211", "US NULL DE",
                      "Ann NaN Bo", "red nan tan", "001 NA 002"]:
            first, word, last = cells.split()
            self.assert_imports(column(cells), {"x": [first, None, last]}, f"1 missing: 1 '{word}'",
                                f"--not-missing 'x:{word}'")

    def test_each_spelling_and_column_is_judged_alone(self):
        self.assert_imports("x,y,z\nNa,NA,NA\nNA,US,1\nCl,N/A,2\n",
                            {"x": ["Na", None, "Cl"], "y": ["NA", "US", None], "z": [None, 1, 2]})

    def test_all_files_have_a_say(self):
        self.assert_imports([column("NA"), column("US")], {"x": ["NA", "US"]})
        self.assert_imports(column("NA"), {"x": [None]}, "no values", "--not-missing 'x:NA'")

    def test_the_options(self):
        text = "x,y,z\nUS,EMEA,0\nNA,NA,NA\n00,?,1\n"
        self.assert_imports(text, {"x": ["US", "NA", "00"], "y": ["EMEA", "NA", None],
                                   "z": [None, None, 1]},
                            options=["--not-missing=NA", "--missing=z:0"])
        self.assert_imports(text, {"x": ["US", None, "00"], "y": ["EMEA", "NA", "?"],
                                   "z": [0, None, 1]},
                            options=["--not-missing=*", "--missing=x:na"])
        self.assert_imports(column("US NA"), {"x": ["US", None]}, options=["--missing=NA"])
        self.assert_imports(column("NA"), {"x": ["NA"]}, options=["--not-missing=x:NA"])
        self.assert_imports(column("1 00:00"), {"x": [1, None]}, options=["--missing=00:00"])

    def test_like_reads_words_as_the_earlier_import_did(self):
        self.attempt("a,b,c,d,e\nUS,x,male,1,yes\nNA,y,NA,2,no\n", "--text=b", "--boolean=e",
                     '--missing=d:-999,"d:""no"", sorry"')
        shutil.copy("table/part-00000.h5", "first.h5")
        text = 'a,b,c,d,e\nNA,null,NA,-999,Y\nNA,z,NA,"""no"", sorry",N\n'
        wanted = {"a": ["NA", "NA"], "b": ["null", "z"], "c": [None, None], "d": [None, None],
                  "e": [True, False]}
        self.assert_imports(text, wanted, options=["--like=first.h5"])
        shutil.copy("table/part-00000.h5", "second.h5")
        self.assert_imports(text, {**wanted, "a": [None, None], "d": [-999, None]},
                            options=["--like=second.h5", "--missing=a:NA", "--not-missing=d:-999"])
        self.assert_rejects(text, "--integer", "another type",
                            options=["--like=first.h5", "--integer=a"])


if __name__ == "__main__":
    unittest.main()

"""Which lines of a CSV file are the header, rows, or left out; and that the log counts them."""
import io
import os
import subprocess
import unittest
from pathlib import Path

from imports import ImportTest
from jobs import np, shardfit

PLAIN = {"a": [1, 3], "b": [2, 4]}
WORDS = {"name": ["Ann", "Bob"], "city": ["Paris", "Rome"]}


class EmptyRows(ImportTest):
    def test_a_row_of_empty_cells_is_a_row(self):
        wanted = {"a": [1, None, 3], "b": [2, None, 4]}
        for text in ["a,b\n1,2\n,\n3,4\n", 'a;b\r\n1;2\r\n"";""\r\n3;4', "a\tb\n1\t2\n\t\n3\t4\n"]:
            self.assert_imports(text, wanted, "kept 1 row of empty cells", "(line 3)")
        self.assert_imports('a\n1\n""\n3\n', {"a": [1, None, 3]})
        self.assert_imports("a,b\n,\n,\n1,2\n", {"a": [None, None, 1], "b": [None, None, 2]})
        self.assert_imports(",\n1,2\n", {"column_1": [None, 1], "column_2": [None, 2]},
                            options=["--header=no"])
        self.assert_imports("a,b\n1,2\n,\n3,4\n", PLAIN, "left out 1 row of empty cells",
                            options=["--empty-rows=drop"])

    def test_those_below_the_table_are_left_out_and_counted(self):
        text = "a,b\n1,2\n3,4\n,\n,\n"
        self.assert_imports(text, PLAIN, "left out 2 rows of empty cells (the first on line 4)",
                            "--empty-rows keep")
        self.assert_imports(text, {"a": [1, 3, None, None], "b": [2, 4, None, None]},
                            options=["--empty-rows=keep"])
        self.assert_imports("a,b\n1,2\n3,4\n,\nTotal,6\n", PLAIN, "left out 1 row of totals",
                            "left out 1 row of empty cells", options=["--totals=drop"])

    def test_blank_lines_are_counted_for_each_file(self):
        self.assert_imports(["a,b\n\n1,2\n  \n\n", "a,b\r\n3,4\r\n\r\n"], PLAIN,
                            "in0.csv: left out 3 blank lines (the first on line 2)",
                            "in1.csv: left out 1 blank line (line 3)")
        self.assertNotIn("left out", self.attempt('a,b\r\n"x\r\n\r\ny",2\r\nz,4'))

    def test_blank_lines_in_one_column_may_be_cells(self):
        self.assert_imports("a\n1\n\n3\n", {"a": [1, 3]}, "1 blank line", "--empty-rows keep")
        self.assert_imports("a\n1\n\n3\n", {"a": [1, None, 3]}, options=["--empty-rows=keep"])


class Comments(ImportTest):
    def test_comments_above_the_header(self):
        for comments in ["# note\n", "# one, two\n", "#one,two\n", "#by,Ann\n#on,Monday\n", "#\n",
                         '# say, "hi\n', '# a, "b" c\n', "# x; y; z\n" * 600,
                         "Title\n# one, two\n"]:
            self.assert_imports(comments + "a,b\n1,2\n3,4\n", PLAIN,
                                "left out %d line" % comments.count("\n"))
        self.assert_imports("# one, two\nname,city\nAnn,Paris\nBob,Rome\n", WORDS)
        self.assert_imports("# one, two\n# three\na\n1\n3\n", {"a": [1, 3]})
        self.assert_imports("# a,b\n1,2\n", {"column_1": [1], "column_2": [2]}, "left out 1 line",
                            options=["--header=no"])

    def test_the_header_of_numpy(self):
        for separator in " ,;\t":
            for above in ["", "made today\n"]:
                text = io.StringIO()
                np.savetxt(text, [[np.nan, np.nan], [3, 4.5]], delimiter=separator,
                           header=f"{above}a{separator}b", footer="the end")
                self.assert_imports(text.getvalue(), {"a": [None, 3], "b": [None, 4.5]},
                                    "read as the header", "left out 1 comment line")
        for text in ["# a b\n1 2\n3 4\n", "#a b\n 1  2\n 3  4\n", "#by,Ann\n#a,b\n1,2\n3,4\n"]:
            self.assert_imports(text, PLAIN)
        self.assert_imports("# a\n1\n3\n", {"a": [1, 3]})
        self.assert_rejects("# made on Monday\n1,2\n3,4\n", "line 2", "--header no")

    def test_a_line_of_units_is_not_the_header(self):
        for units in "(s) (Jy)", "[km/s] -", "m s":
            for start, separator in ("# ", " "), ("#", " "), ("# ", ","), ("#", ","):
                text = "|a b\n|%s\n1 2\n3 4\n" % units
                self.assert_imports(text.replace(" ", separator).replace("|", start), PLAIN,
                                    "left out 1 comment line (line 2)")
        self.assert_imports("# m s\n1 2\n", {"m": [1], "s": [2]})

    def test_names_and_cells_may_start_with_a_hash(self):
        self.assert_imports("#,b\n1,2\n", {"#": [1], "b": [2]})
        self.assert_imports("# of items,b\n1,2\n", {"# of items": [1], "b": [2]})
        self.assert_imports('"# a",b\n1,2\n', {"# a": [1], "b": [2]})
        self.assert_imports("#a,b\n1,2\n", {"#a": [1], "b": [2]}, options=["--comments=keep"])
        self.assert_imports("#name,city\nAnn,Paris\nBob,Rome\n", WORDS, "--skip 1")
        self.assert_imports("#id,b\nx,y\n7,z\nw,z\n", {"id": list("x7w"), "b": list("yzz")})
        self.assert_imports("a,b\n#ff0000,1\n#N/A,2\n", {"a": ["#ff0000", None], "b": [1, 2]},
                            "kept 2 rows starting with #", "--comments drop")

    def test_comments_among_the_rows(self):
        self.assert_imports("a,b\n1,2\n# note\n# x, y, z\n3,4\n#end", PLAIN,
                            "left out 3 comment lines (the first on line 3)")
        self.assert_rejects("a,b\n1,2\n#5,6,7\n3,4\n", "line 3", "--comments drop")
        self.assert_imports("#a,b\n1,2\n#5,6\n3,4\n", PLAIN, "left out 1 comment line",
                            options=["--comments=drop"])


class RowNames(ImportTest):
    def test_what_write_table_writes(self):
        wanted = {"row_names": ["x", "y z"], "a": [1.5, None], "b": [None, "v w"]}
        for separator in " ,;\t":
            text = '"a"|"b"\n"x"|1.5|""\n"y z"|NA|"v w"\n'.replace("|", separator)
            self.assert_imports(text, wanted, "the first column is 'row_names'")
        for separator in " ;\t":
            self.assert_imports("a,b\n1,1,2\n2,3,4\n".replace(",", separator),
                                {"row_names": [1, 2], **PLAIN})
        for separator in " ,":
            self.assert_imports("a,b\nr1,1,2\nr2,3,4\n".replace(",", separator),
                                {"row_names": ["r1", "r2"], **PLAIN})
        self.assert_imports('"name" "city"\n"x" "Ann" "Paris"\n"y" "Bob" "Rome"\n',
                            {"row_names": ["x", "y"], **WORDS})
        for text in ['"a"\n"1" 5\n"2" 6\n', '"a"\n"1",5\n"2",6\n']:
            self.assert_imports(text, {"row_names": [1, 2], "a": [5, 6]})

    def test_what_only_resembles_it(self):
        self.assert_imports("a,b\n1,2,\n3,4,\n", PLAIN)
        self.assert_imports("name\nAnn Lee\nBob Ray\n", {"name": ["Ann Lee", "Bob Ray"]})
        self.assert_rejects("a,b\nx,1,2\nx,3,4\n", "line 2: 3 cells")
        self.assert_rejects("a,b\nx,1,2\ny,3\nz,5,6\n", "line 2: 3 cells")
        self.assert_rejects("a b\nx u 2\ny v 4\n", "--separator space")
        text = "name,city\nx,Ann,Paris\ny,Bob,Rome\n"
        self.assert_rejects(text, "--skip 0", "--skip 1")
        self.assert_imports(text, {"row_names": ["x", "y"], **WORDS}, options=["--skip=0"])

    def test_a_short_header_over_other_rows_is_refused(self):
        for text in ["id,price\n1,19,99\n2,5,50\n", "time,temp\n0.5,20.1,1013\n1.5,20.3,1012\n",
                     "a,b\n1,2,\n3,4,5\n", "a;b\n7;1;2\n9;3;4\n",
                     "day,a\n2020-01-01,1,2\n2020-01-02,3,4\n"]:
            self.assert_rejects(text, "3 cells", "--row-names yes")

    def test_the_starter_job_takes_them_for_no_feature(self):
        self.attempt("id,a,b\nr1,5,1,2\nr2,6,3,4\n")
        starter = subprocess.run([os.environ["SHARDFIT"], "check", "table"], check=True,
                                 capture_output=True, text=True)
        self.assertIn("\nid = row_names, id\n", starter.stdout)
        Path("job.ini").write_text(starter.stdout)
        self.assertIn("2 features", shardfit("check", "job.ini"))

    def test_the_option_decides(self):
        yes = ["--row-names=yes"]
        self.assert_imports("a,b\n7,1,2\n7,3,4\n", {"row_names": [7, 7], **PLAIN}, options=yes)
        self.assert_imports("a\n7,1\n9,3\n", {"row_names": [7, 9], "a": [1, 3]}, options=yes)
        self.assert_imports("name,city\nx,Ann,Paris\ny,Bob,Rome\n",
                            {"row_names": ["x", "y"], **WORDS}, options=yes)
        self.assert_rejects("a,b\n1,2\n3,4\n", "the row names one more", options=yes)
        self.assert_rejects("a,b\nx,1,2\ny,3,4\n", "3 cells", options=["--row-names=no"])

    def test_a_bare_na_among_quoted_text_is_missing(self):
        self.assert_imports('"s","x"\n"CA",1\nNA,2\n"NY",3\n',
                            {"s": ["CA", None, "NY"], "x": [1, 2, 3]})
        self.assert_imports('"x","s","t"\n"a ""b"", c","NA",NA\n5" disk,NA,US\n"d\ne","US",DE\n',
                            {"x": ['a "b", c', '5" disk', "d\ne"], "s": ["NA", None, "US"],
                             "t": ["NA", "US", "DE"]})


class ShortRows(ImportTest):
    def test_they_are_refused_until_they_may_be_padded(self):
        for text, wanted, count in [
                ("a;b;c\n1;2;\n3;4\n", {**PLAIN, "c": [None, None]}, 1),
                ("a,b,c\n1,2\n3,4\n", {**PLAIN, "c": [None, None]}, 2),
                ("a;b\nx\ny\nz;w\n", {"a": list("xyz"), "b": [None, None, "w"]}, 2)]:
            self.assert_rejects(text, "--short-rows pad")
            self.assert_imports(text, wanted, f"padded {count} short row",
                                options=["--short-rows=pad"])

    def test_without_a_header_the_longest_row_gives_the_columns(self):
        self.assert_imports("1\n3,4\n5,6\n", {"column_1": [1, 3, 5], "column_2": [None, 4, 6]},
                            options=["--short-rows=pad", "--header=no"])

    def test_long_rows_are_still_refused(self):
        self.assert_rejects("a,b\n1,2\n3,4,5\n6\n", "line 3: 3 cells", options=["--short-rows=pad"])


class Titles(ImportTest):
    def test_a_title_as_wide_as_a_table_of_values(self):
        for title in ["Sales, final\n\n", "From,shop\nOn,Monday\n,\n"]:
            self.assert_imports(title + "a,b\n1,2\n3,4\n", PLAIN, "lines above the table")
        self.assert_rejects("Sales, final\na,b\n1,2\n3,4\n", "line 2", "--skip")

    def test_a_title_as_wide_as_a_table_of_text(self):
        table = "name,city\nAnn,Paris\nBob,Rome\n"
        self.assert_rejects("Staff, final\n\n" + table, "--skip 0", "--skip 2")
        self.assert_imports("Staff, final\n\n" + table, WORDS, "left out 2 lines",
                            options=["--skip=2"])
        self.assertIn("if it is a title, give --skip 1", self.attempt("Staff, final\n" + table))
        self.assert_imports(table.replace("\n", "\n\n"), WORDS)

    def test_a_repeated_header_is_pointed_out(self):
        self.assertIn("1 row repeating the header (line 3)",
                      self.attempt("name,city\nAnn,Paris\nname,city\nBob,Rome\n"))


if __name__ == "__main__":
    unittest.main()

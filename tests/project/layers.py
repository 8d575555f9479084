"""The includes of lib/ and app/ keep to the layers of docs/development.md, and make no circle."""
import graphlib
import os
import re
import unittest
from pathlib import Path

SOURCE = Path(os.environ["SHARDFIT_SOURCE"])


def read_layers(manual):
    """Each folder's row in the table of layers, counted from the top."""
    table = re.search(r"^## Layers$.*?((?:^\|[^\n]*\n)+)", manual, re.MULTILINE | re.DOTALL)[1]
    return {name: number
            for number, row in enumerate(table.splitlines())
            for name in re.findall(r"`(?:lib/)?(\w+)/`", row.split("|")[1])}


def read_includes():
    """Pairs of a file and a header that it includes, by their paths from the top of the tree."""
    for path in sorted([*SOURCE.glob("lib/**/*.[ch]"), *SOURCE.glob("app/*.[ch]")]):
        for name in re.findall(r'^#\s*include "(.+)"', path.read_text(), re.MULTILINE):
            beside = path.parent / name
            header = beside if beside.exists() else SOURCE / "lib" / name
            yield path.relative_to(SOURCE), header.relative_to(SOURCE)


def folder_of(path):
    return path.parts[1] if path.parts[0] == "lib" else path.parts[0]


def against_layers(includes, layers):
    """Those that go up, or to another folder of the same row."""
    return [f"{path} includes {header}" for path, header in includes
            if folder_of(path) != folder_of(header)
            and layers[folder_of(header)] <= layers[folder_of(path)]]


def find_circle(includes):
    """Some modules of which each includes the next, or none. NAME.c and NAME.h are one module."""
    includers = graphlib.TopologicalSorter()
    for path, header in includes:
        if path.with_suffix("") != header.with_suffix(""):
            includers.add(str(header.with_suffix("")), str(path.with_suffix("")))
    try:
        includers.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


class Layers(unittest.TestCase):
    maxDiff = None
    layers = read_layers((SOURCE / "docs/development.md").read_text())
    includes = list(read_includes())

    def test_the_manual_lists_every_folder(self):
        self.assertEqual(set(self.layers), {folder_of(path) for path, _ in self.includes})

    def test_a_folder_includes_only_those_below_it(self):
        self.assertEqual(against_layers(self.includes, self.layers), [])

    def test_no_modules_include_each_other(self):
        self.assertEqual(find_circle(self.includes), [])

    def test_an_include_up_or_across_is_found(self):
        includes = [(Path("lib/core/text.c"), Path("lib/job/run.h")),
                    (Path("lib/linear/fit.c"), Path("lib/trees/trees.h"))]
        self.assertEqual(len(against_layers(includes, self.layers)), 2)

    def test_a_circle_through_source_files_is_found(self):
        includes = [(Path(f"{a}.c"), Path(f"{b}.h")) for a, b in ("ab", "bc", "ca", "dd")]
        self.assertEqual(set(find_circle(includes)), {"a", "b", "c"})


if __name__ == "__main__":
    unittest.main()

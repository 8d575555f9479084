"""Reports as Chromium lays them out: complete, legible, and with names that stay text."""
import html
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jobs
from displays import AWKWARD_NAMES, mixed_columns, wide_columns
from jobs import h5py, np

CHROMIUM = shutil.which("chromium")

# Reports forbid scripts, so this one looks into them from a page that has each in a frame.
INSPECTOR = """
function inspect(page) {
  const all = selector => [...page.querySelectorAll(selector)];
  const faults = [];
  for (const chart of all("svg")) {
    const frame = chart.getBoundingClientRect();
    const texts = [...chart.querySelectorAll("text")]
      .map(text => [text.textContent, text.getBoundingClientRect()]);
    texts.forEach(([words, a], i) => {
      if (a.left < frame.left - 2 || a.right > frame.right + 2 || a.top < frame.top - 2 ||
          a.bottom > frame.bottom + 2) faults.push(`cut off: ${words}`);
      if (Math.min(a.width, a.height) < 10 && words.length > 2) faults.push(`tiny: ${words}`);
      for (const [others, b] of texts.slice(0, i))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
          faults.push(`overlap: ${words} and ${others}`);
    });
  }
  const root = page.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("wider than the window");
  return {faults, height: root.scrollHeight, text: page.body.textContent,
          headings: all("h3").map(heading => heading.textContent),
          tags: [...new Set(all("*").map(element => element.localName))],
          values: all("svg *").flatMap(shape => [...shape.attributes].map(a => a.value)).join(),
          links: all("[href], [src]").map(link => link.getAttribute("href"))};
}
onload = () => {
  const found = {};
  for (const frame of document.querySelectorAll("iframe"))
    found[frame.name] = inspect(frame.contentDocument);
  document.body.replaceChildren(JSON.stringify(found));
};
"""

TAGS = set("html head meta title style body header main section nav a h1 h2 h3 h4 p code dl dt dd "
           "div figure figcaption ul li i details summary table tbody tr th td svg g text line "
           "rect circle polyline polygon".split())


def page_of(columns, settings):
    jobs.write_table("part.h5", columns)
    jobs.run(settings)
    with h5py.File("results.h5", "r+") as file:
        file["run/phases/names"][0] = "growing <b>"
        file["run/phases/seconds"][0] = 42.5
    jobs.shardfit("report", "results.h5", "-o", "page.html")
    return Path("page.html").read_text()


def make_pages():
    random = np.random.default_rng(1)
    every = "job.stages=stats,quantiles,covariance,linear,trees input.target=y trees.rounds=5 "
    awkward = {name: random.normal(size=80) for name in [*AWKWARD_NAMES, "y"]}
    awkward["y"] += 3 * awkward[AWKWARD_NAMES[0]]
    awkward["levels"] = random.choice([name for name in AWKWARD_NAMES if name.isascii()], 80)
    noise = random.normal(size=50)
    extreme = {"huge": 1e308 * np.tanh(noise), "tiny": 1e-310 * noise, "same": np.full(50, 7.0),
               "none": np.full(50, np.nan), "times": 1.7e15 + np.arange(50),
               "infinite": np.where(noise > 1, np.inf, noise)}
    keyed = {**mixed_columns(random, 4000), "n": random.integers(0, 900, 4000),
             "names": random.choice([name for name in AWKWARD_NAMES if name.isascii()], 4000)}
    grouped = "job.stages=stats,quantiles input.features=a,y groups.by="
    return {
        "boxes": page_of(keyed, grouped + "names"),
        "line": page_of(keyed, grouped + "n"),
        "map": page_of(keyed, grouped + "names,n"),
        "models": page_of(keyed, "job.stages=linear,covariance input.target=y input.features=a,b "
                          "groups.by=colour"),
        "net": page_of(keyed, "job.stages=linear input.target=n input.features=a,b,colour "
                       "linear.family=poisson linear.lambda=auto linear.terms=spline(y,4)"),
        "folds": page_of({**keyed, "y": keyed["y"] > 1}, "job.stages=linear,trees input.target=y "
                         "trees.rounds=5 validation.folds=3 linear.family=binomial "
                         "linear.ridge=1"),
        "classes": page_of(keyed, "job.stages=trees input.target=names trees.rounds=2"),
        "three keys": page_of(keyed, grouped + "w,colour,n"),
        "extreme groups": page_of(extreme, "job.stages=stats,quantiles groups.by=times"),
        "histograms": page_of(keyed, "job.stages=histograms input.weight=a "
                              "histograms.fine=regular(b,1000,-9,9) histograms.log=log(n,9,1,1e3) "
                              "histograms.both=regular(y,200,0,5),levels(names),edges(z,0,1,9)"),
        "mixed": page_of(mixed_columns(random), every + "covariance.components=3 "
                         "linear.ridge=0.1,1,100,1e4 validation.fraction=0.3"),
        "awkward": page_of(awkward, every + "covariance.components=2 linear.ridge=0,1e9"),
        "extreme": page_of(extreme, "job.stages=stats,quantiles"),
        "ranges": page_of(extreme, "job.stages=stats"),
        "wide": page_of(wide_columns(random), every + "linear.ridge=1 trees.max_depth=2"),
    }


def inspect(pages):
    frames = "".join(f'<iframe name="{name}" width="1200" srcdoc="{html.escape(page)}"></iframe>'
                     for name, page in pages.items())
    Path("frames.html").write_text(f'<meta charset="utf-8"><script>{INSPECTOR}</script>{frames}')
    options = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
               "--disable-background-networking", "--disable-component-update",
               "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={Path.cwd()}/profile",
               *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    done = subprocess.run([CHROMIUM, *options, "--dump-dom", Path.cwd().as_uri() + "/frames.html"],
                          capture_output=True, text=True, timeout=300)
    found = re.search("<body>({.*})</body>", done.stdout, re.DOTALL)
    assert found, done.stderr
    return json.loads(html.unescape(found[1]))


def without_dependence(page):
    return [heading for heading in page["headings"] if not heading.startswith("Dependence on")]


class Browser(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            os.chdir(scratch)
            cls.pages = inspect(make_pages())
            os.chdir("/")

    def test_every_plot_is_there(self):
        self.assertIn("Evidence for the coefficients of y", self.pages["awkward"]["headings"])
        residuals = "Residuals by prediction", "Distribution of the residuals"
        self.assertIn("Dependence on a", self.pages["mixed"]["headings"])
        self.assertEqual(self.pages["folds"]["headings"][:4],
                         ["Learning curve", "Spread of the folds", "ROC curve", "Calibration"])
        self.assertEqual(without_dependence(self.pages["mixed"]), [
            "Learning curve", *residuals, "Importance", "SHAP values", "Coefficients for y",
            "Ridge path for y", "Choice of the ridge for y", *residuals,
            "y", "a", "b", "z", "w", "colour", "Correlations",
            "Strongest pairs", "Explained variance", "The first component", "Where the time went"])
        self.assertEqual(self.pages["net"]["headings"][:4], [
            "Coefficients for n", "spline(y, 4) for n", "Elastic net path for n",
            "Choice of the lambda for n"])
        self.assertRegex(self.pages["mixed"]["text"], r"growing <b>\s*42.5 s")

    def test_groups_are_drawn_as_their_keys_suggest(self):
        for name, words in [("boxes", "The dot is the 50% quantile; the box, 25% to 75%"),
                            ("line", "The line is the mean, and the band one standard deviation"),
                            ("map", "The colour is the mean"),
                            ("three keys", "These are the largest 30 of")]:
            self.assertIn(words, self.pages[name]["text"])
            self.assertEqual(self.pages[name]["headings"], [*"ayay", "Where the time went"])
        self.assertEqual(self.pages["models"]["headings"][:4], [
            *(f"The coefficient of {name} for y" for name in ("a", "b", "(intercept)")),
            "a with b"])
        self.assertEqual(self.pages["histograms"]["headings"][:4],
                         ["both", "both, along y", "both, along names", "both, along z"])

    def test_labels_are_whole_and_apart_and_shapes_have_places(self):
        for name, page in self.pages.items():
            with self.subTest(name):
                self.assertEqual(page["faults"], [])
                self.assertIsNone(re.search("nan|inf", page["values"]))

    def test_names_stay_text_and_nothing_is_fetched(self):
        for page in self.pages.values():
            self.assertLessEqual(set(page["tags"]), TAGS)
            self.assertTrue(all(link and link.startswith("#") for link in page["links"]))
        for name in AWKWARD_NAMES:
            self.assertIn(name.replace("\x1b", r"\x1b").replace("\n", r"\x0a"),
                          self.pages["awkward"]["text"])

    def test_a_wide_table_gives_a_short_page_that_leads_with_what_matters(self):
        page = self.pages["wide"]
        self.assertLess(page["height"], 7000)
        self.assertIn("48 of 1111 numeric columns", page["text"])
        self.assertIn("X_1090 · X_1107", page["text"])
        self.assertEqual(without_dependence(page)[8:10], ["y", "X_1000"])


if __name__ == "__main__":
    if not CHROMIUM:
        print("SKIPPED: no chromium on the PATH")
        sys.exit(77)
    unittest.main()

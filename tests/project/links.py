"""Every link in the manual leads to a file, and to a heading if it names one."""
import os
import re
import unittest
from pathlib import Path

SOURCE = Path(os.environ["SHARDFIT_SOURCE"])
PAGES = [SOURCE / "README.md", SOURCE / "CHANGELOG.md", *sorted(SOURCE.glob("docs/*.md"))]


def prose(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.S | re.M)


def anchors(text):
    """As GitHub makes them of the headings; a repeated one gets -1, -2 and so on."""
    headings = re.findall(r"^#+ (.*)", prose(text), re.M)
    slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    repeats = (slugs[:place].count(slug) for place, slug in enumerate(slugs))
    return {f"{slug}-{repeat}" if repeat else slug for slug, repeat in zip(slugs, repeats)}


def links(text):
    return re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(text)))


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target.read_text()))


class Links(unittest.TestCase):
    def test_every_link_resolves(self):
        broken = [f"{page.name}: {link}" for page in PAGES for link in links(page.read_text())
                  if "://" not in link and not resolves(page, link)]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        index = (SOURCE / "README.md").read_text().partition("\n## Manual\n")[2]
        self.assertCountEqual(links(index), [str(page.relative_to(SOURCE)) for page in PAGES[1:]])

    def test_a_broken_link_is_found(self):
        page = SOURCE / "docs/job-file.md"
        self.assertTrue(resolves(page, "#job-output-and-checkpoint"))
        self.assertFalse(resolves(page, "#no-such-heading"))
        self.assertFalse(resolves(page, "absent.md"))
        self.assertEqual(links("[`a`](b.md#c), `[d](e)`\n```\n[f](g)\n```\n"), ["b.md#c"])


if __name__ == "__main__":
    unittest.main()

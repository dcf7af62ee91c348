import re
import shlex

import pytest

from scripts import write_docs
from tests.support.commands import REPOSITORY, run_process
from tests.support.tree import Tree


def code_blocks(page, language):
    text = (write_docs.DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in [REPOSITORY / "README.md", *write_docs.DOCS.rglob("*.md")]:
        for link in re.findall(r"\]\((?!https?:)(\S+?)\)", page.read_text(encoding="utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []


def test_the_command_reference_is_current():
    page = (write_docs.DOCS / "commands.md").read_text(encoding="utf-8")
    assert page == write_docs.commands_page(), "run `make docs`"


@pytest.mark.parametrize("query", code_blocks("views.md", "sql"))
def test_an_example_query_finds_runs(tree, index, query):
    tree.clock = tree.clock.now(tree.clock.tzinfo)
    tree.run("a", {"lr": 0.1}, {"loss": 0.5})
    tree.run("b", status="failed", prevs=["a"])
    tree.tag("paper-v1", "b")
    index.sync(tree.root)
    assert index.sql(query)


def test_other_tools_read_the_index_as_the_docs_say(tree, cli, program):
    tree.run("a", result={"loss": 0.5})
    other = Tree(tree.root.with_name("other"))
    other.run("a", result={"loss": 0.25})
    cli.bare("sync", tree.root, other.root)
    (script,) = code_blocks("export.md", "python")
    names = {}
    exec(script, names)
    assert sorted(names["wide"].xs("a", level="name")["loss"]) == [0.25, 0.5]
    (line,) = (text for text in code_blocks("export.md", "sh") if text.startswith("sqlite3"))
    assert run_process(*shlex.split(line)[1:], program=[program("sqlite3")]).out == "complete|2\n"

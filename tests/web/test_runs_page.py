"""The Runs page in a real browser."""

import csv
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from scripts import demo_lab

expect.set_options(timeout=30_000)


@pytest.fixture
def lab(tmp_path, index):
    demo_lab.write_lab(tmp_path / "lab")
    index.sync(tmp_path / "lab")


def names_in(page):
    return page.locator("#results tbody th")


def value_of(page, key, text):
    facet = page.locator("#runs-side").get_by_role("group", name=key, exact=True)
    return facet.get_by_role("button", name=re.compile(f"^{re.escape(text)} "))


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    return list(csv.DictReader(download.value.path().read_text().splitlines()))


def test_clicks_alone_find_the_best_run_and_lead_on(lab, serve, page):
    page.goto(serve() + "#/runs")
    box, headers = page.get_by_role("combobox", name="Filter"), page.locator("#results thead th a")
    value_of(page, "model", "vit").click()
    expect(names_in(page)).to_have_count(6)
    value_of(page, "model", "resnet").click()
    expect(box).to_have_value("model in (vit, resnet)")
    expect(names_in(page)).to_have_count(12)
    columns = headers.all_text_contents()
    for metric, way in (("test_acc", "descending"), ("val_loss", "ascending")):
        page.get_by_role("link", name=metric, exact=True).click()
        expect(page.locator(f"th[aria-sort={way}]")).to_contain_text(metric)
        expect(names_in(page).first).to_have_text("study/vit_lr0.001_s2")
        expect(headers).to_have_text(columns)
    value_of(page, "model", "vit").click()
    expect(box).to_have_value("model = resnet")
    expect(names_in(page)).to_have_count(6)
    assert len(downloaded(page)) == 6
    page.get_by_label("Select all on this page").check()
    for name, path in (("Compare 6 runs", "compare"), ("Curves of 6 runs", "curves")):
        href = re.compile(rf"#/{path}\?runs=\d+(%2C\d+){{5}}$")
        expect(page.get_by_role("link", name=name)).to_have_attribute("href", href)


def test_the_keyboard_completes_a_filter_and_picks_columns(lab, serve, page):
    page.goto(serve() + "#/runs?columns=name,lr")
    box, offers = page.get_by_role("combobox", name="Filter"), page.get_by_role("option")
    box.fill("sour")
    expect(offers.first).to_contain_text("source")
    box.press("Tab")
    expect(offers.first).to_contain_text("=")
    page.keyboard.type("= pl")
    expect(offers).to_have_text(["plain12 runs"])
    box.press("ArrowDown")
    box.press("Enter")
    expect(names_in(page)).to_have_count(12)
    page.get_by_role("button", name="Columns").press("Enter")
    page.keyboard.type("test_a")
    expect(page.get_by_role("checkbox", name="test_acc", exact=True)).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator("#results thead th a")).to_have_text(["name", "lr", "test_acc"])
    page.get_by_role("button", name="Remove the column lr").press("Enter")
    expect(page.locator("#results thead th a")).to_have_text(["name", "test_acc"])


def test_a_group_over_seeds_opens_to_its_runs(lab, serve, page):
    page.goto(serve() + "#/runs?filter=source=plain")
    page.get_by_role("button", name="Group").click()
    page.get_by_label("Over seeds").check()
    page.keyboard.press("Escape")
    expect(names_in(page)).to_have_text(["3 runs"] * 4)
    assert [row["n"] for row in downloaded(page)] == ["3"] * 4
    page.get_by_role("link", name="val_loss", exact=True).click()
    expect(page.locator("#results tbody tr").first).to_contain_text("0.403033 ± 0.0221")
    page.get_by_role("link", name="3 runs").first.click()
    expect(names_in(page)).to_have_text([re.compile("study/vit_lr0.001_s")] * 3)
    page.get_by_role("link", name="All groups").click()
    expect(names_in(page)).to_have_count(4)


def test_a_mistake_leaves_the_table_standing(tree, index, site, page):
    for at in range(3):
        tree.run(f"r{at}", {"lr": at}, {"loss": at})
    index.sync(tree.root)
    url, alert = site(), page.get_by_role("alert")
    for setting in ("sort=gone", "columns=name,gone", "by=gone", "filter=gone"):
        page.goto(f"{url}#/runs?{setting}")
        expect(alert).to_contain_text("gone")
        expect(names_in(page)).to_have_count(3)
        expect(alert).not_to_contain_text(re.compile("shell|Quote|`runlens"))
        page.goto(f"{url}#/runs?filter=lr>0")
        expect(names_in(page)).to_have_count(2)
        page.goto(f"{url}#/runs")
        expect(names_in(page)).to_have_count(3)
    box = page.get_by_role("combobox", name="Filter")
    for typed, said in (("lr > 0", ""), ("lr > 0 los < 2", re.compile("los"))):
        box.fill(typed)
        box.press("Enter")
        expect(alert).to_have_text(said)
        expect(names_in(page)).to_have_count(2)


def test_failures_show_their_errors_and_times_are_the_browsers(tree, index, serve, browser):
    tree.run("bad")
    tree.finish("bad", "failed", message="out of memory")
    index.sync(tree.root)
    hour = (int(index.run("bad")["started_at"][11:13]) + 9) % 24
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.goto(serve() + "#/runs?filter=status=failed")
        expect(page.locator("#results tbody")).to_contain_text("out of memory")
        expect(page.locator("#results time")).to_contain_text(f" {hour:02}:")
        expect(page.get_by_role("banner")).to_contain_text("Asia/Tokyo")


def test_means_leave_out_unfinished_runs_and_say_what_they_mix(tree, index, site, page):
    for at, loss in enumerate([1, 3, float("nan")]):
        repos = {"main": {"commit": f"{at}" * 40, "tree": f"{at}" * 40}}
        tree.run(f"r{at}", {"lr": 1, "train": {"seed": at % 2}}, {"loss": loss}, repos=repos)
    tree.run("killed", {"lr": 1, "train": {"seed": 5}}, status="interrupted")
    tree.write("killed/results.json", '{"loss": 50}')
    index.sync(tree.root)
    page.goto(f"{site()}#/runs?by=lr")
    expect(page.locator("#results tbody tr")).to_contain_text("2 ± 1.41")
    for words in ("1 interrupted", "1 run diverged", "code versions", "a seed more than once"):
        expect(page.locator("main")).to_contain_text(words)


def test_a_run_finishes_before_the_readers_eyes(tree, index, serve, page):
    sweep = tree.sweep("s", ["running"] * 45)
    index.sync(tree.root)
    page.goto(serve("--watch") + "#/runs?sort=name")
    row, table = page.get_by_role("row").filter(has_text="s/task_39"), page.locator(".runs-scroll")
    expect(row).to_contain_text("running")
    page.locator("[name=filter]").fill("half typed")
    row.get_by_role("link").focus()
    top = table.evaluate("table => table.scrollTop")
    sweep.set(39, "done")
    expect(row).to_contain_text("complete")
    expect(value_of(page, "status", "complete")).to_be_visible()
    expect(row.get_by_role("link")).to_be_focused()
    expect(page.locator("[name=filter]")).to_have_value("half typed")
    expect(page.get_by_role("link", name="status", exact=True)).to_be_in_viewport()
    assert table.evaluate("table => table.scrollTop") == top > 0


def test_an_old_url_with_axes_opens_the_plots(lab, serve, page):
    page.goto(f"{serve()}#/runs?{urlencode({'x': 'lr', 'y': 'val_loss'})}")
    expect(page.locator("#runs-panels")).to_be_visible()
    page.get_by_role("button", name="Plots", exact=True).click()
    expect(page.locator("#runs-panels")).to_be_hidden()


def test_a_second_click_gives_back_the_filter_as_it_was_typed(tree, index, serve, page):
    tree.run("a")
    index.sync(tree.root)
    page.goto(serve() + "#/runs")
    twice = """async ([filter, key, choice]) => {
        const { toggled } = await import("runlens/runs/choices.js");
        const once = toggled(filter, key, choice);
        return [once, toggled(once, key, choice)];
    }"""
    for typed in (
        *("", "stale", "not a = 1", "a != 1", "a < 5", "a not in (1)", "a is not missing"),
        *("name matches r[!1]*", "started_at > 2d ago", "tag = k=v", "note = 'x or a = 1'"),
        *(
            "in_sweep(x) and b = [1, 2]",
            "not (a = 1 or b = 2)",
            "`a b` contains x",
            "b = 1 or c = 2",
        ),
    ):
        kept = f"({typed})" if typed == "b = 1 or c = 2" else typed
        for choice, clause in (
            ({"literal": "1"}, "a = 1"),
            ({"test": "(a >= 1 and a < 2)"}, "(a >= 1 and a < 2)"),
        ):
            assert page.evaluate(twice, [typed, "a", choice]) == [f"{kept} {clause}".strip(), typed]


def test_a_click_quotes_a_key_that_is_a_word_of_the_filter_language(tree, index, serve, page):
    for lr, mode in ((1, "a"), (1, "b"), (1, "c"), (2, "a")):
        tree.write(f"{lr}{mode}/.hydra/config.yaml", f"lr: {lr}\nor: {mode}\n")
    index.sync(tree.root)
    page.goto(serve() + "#/runs?filter=lr%3D1")
    value_of(page, "or", "a").click()
    expect(names_in(page)).to_have_text(["1a"])
    value_of(page, "or", "b").click()
    expect(page.get_by_role("combobox", name="Filter")).to_have_value("lr=1 `or` in (a, b)")
    expect(names_in(page)).to_have_count(2)

"""The report's page in Chromium."""

import os
import runpy
import struct
from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from support.reports import HOSTILE, hostile, troubled

SCREENSHOT = runpy.run_path(str(Path(__file__).parents[2] / "tools/screenshot.py"))


@pytest.fixture(scope="module")
def browser():
    try:
        started = SCREENSHOT["start_browser"]()
    except FileNotFoundError as reason:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(reason))
    with started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def show(report, **options):
        page = tmp_path / "report.html"
        page.write_text(RENDERERS["html"](report), encoding="utf-8")
        SCREENSHOT["show"](browser, page, **options)
        return page

    yield show
    assert browser.get_log("browser") == []  # a script's error, or something that the policy blocked


def texts(browser, selector):
    script = (
        "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.innerText)"
    )
    return browser.execute_script(script, selector)


def press(browser, *keys):
    ActionChains(browser, duration=0).send_keys(*keys).perform()


def test_every_section_tells_its_part(browser, show):
    show(troubled())
    assert texts(browser, "h1") == ["Not OK 4 of 12 nodes need attention"]
    assert texts(browser, ".notice") == ["This report covers only part of the fleet: 12 nodes of 16."]
    assert texts(browser, "h2")[0] == "Problems"
    assert texts(browser, "#problems .id") == ["gpu_lost", "unreachable", "pcie_narrow"]
    assert texts(browser, "#problems .warning dd code") == ["gpu[03-04]", "gpu03", "gpu04"]
    assert {"Reseat the card.", "a GPU is missing [gpu_count]"} <= set(texts(browser, "#problems p"))
    assert texts(browser, "#waived td")[1:] == ["a riser is on order", "gpu06"]
    assert texts(browser, "#changes td") == ["driver", "580.178.04", "570.1", "gpu04"]
    assert texts(browser, "#drift td")[:2] == ["570.1 odd one out", "gpu04"]
    assert texts(browser, "#gpu-to-gpu code") == ["gpu03", "gpu[01,04,06-12]"]
    assert texts(browser, "#gpu-to-gpu :is(.slow, .bad)") == ["▾24", "✕"]
    assert texts(browser, "#node-to-node tr[data-nodes]:has(.bad) th") == ["gpu03"]
    assert texts(browser, "#node-to-node .upright tr:has(.bad) th") == ["gpu02", "gpu03"]
    assert "RDMA: the node has no port" in texts(browser, "#not-tested td")
    assert struct.unpack(">II", SCREENSHOT["picture"](browser, 600)[16:24]) == (1200, 600)


def test_filtering_with_the_keyboard(browser, show):
    show(troubled())
    press(browser, "/", "gpu04")
    assert texts(browser, "#problems pre") == ["x4 of x16"]
    assert texts(browser, "#waived :is(th, p)") == ["Nothing for the chosen nodes."]
    press(browser, Keys.ESCAPE, "gpu[02,05-06],u12")
    assert texts(browser, "#tiles :not(.dim)") == ["gpu02", "gpu05", "gpu06", "gpu12"]
    press(browser, Keys.ESCAPE, Keys.TAB * 2, Keys.ENTER)
    assert texts(browser, "#problems .id") == ["unreachable"]
    press(browser, Keys.TAB * 4, Keys.ARROW_RIGHT, Keys.ENTER)
    assert texts(browser, "#problems .id") == ["gpu_lost"]
    press(browser, Keys.ESCAPE)
    assert len(texts(browser, "#problems .id")) == 3


def test_markup_is_text_and_fits_a_phone(browser, show):
    show(hostile(), width=390)
    assert browser.execute_script("return [document.images.length, document.scripts.length]") == [0, 1]
    for selector in ("#tiles button", "#problems pre", "#waived td", "#drift td", "#node-to-node code"):
        assert any(HOSTILE in text for text in texts(browser, selector)), selector
    assert browser.execute_script("return document.documentElement.scrollWidth") == 390
    browser.find_element(By.CSS_SELECTOR, "#tiles .degraded").click()
    assert texts(browser, "#matches")[0].startswith("1 of 12")


def test_the_policy_admits_no_other_script(browser, show):
    show(troubled())
    browser.execute_script(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'document.title = 1'}))"
    )
    assert browser.title == "Not OK · gpufabric fabric"
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_theme_follows_the_system_until_it_is_switched(browser, show, theme):
    def shown():
        red = browser.execute_script("return getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        return "light" if int(red) > 128 else "dark"

    show(troubled(), theme=theme)
    assert shown() == theme
    browser.find_element(By.ID, "theme").click()
    assert shown() != theme


def test_a_thousand_nodes(browser, show):
    rails = "#node-to-node .heat tr[data-nodes] th"
    assert show(troubled(1000)).stat().st_size < 400_000
    assert len(texts(browser, "#tiles button")) == 1000
    assert len(texts(browser, "#gpu-to-gpu article")) == 2
    assert (texts(browser, rails)[0], len(texts(browser, rails))) == ("gpu0003", 12)
    press(browser, "/", "gpu0777")
    assert texts(browser, rails) == ["gpu0777"]
    press(browser, Keys.ESCAPE, "gpu[0101-0130]")
    assert texts(browser, ".more") == ["Show 18 more"]
    browser.find_element(By.CSS_SELECTOR, ".more:not([hidden])").click()
    assert len(texts(browser, rails)) == 30

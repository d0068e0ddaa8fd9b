"""The page in a real browser: a script at its end moves the pointer, and writes down what lights up."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from report_support import GUARDED, crowded

import gfxc

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
    --disable-component-update --window-size=1400,900 --dump-dom""".split()
PROBE = """
const texts = (selector) => [...document.querySelectorAll(selector)].map((each) => each.lastChild.textContent);
function hover(selector, text) {
  const rows = [...document.querySelectorAll("section:not([hidden]) " + selector)];
  rows.findLast((each) => each.textContent.includes(text)).dispatchEvent(new MouseEvent("mouseover", {bubbles: true}));
  const lit = ["source", "ir", "assembly"].map((pane) => [pane, texts(`.${pane} .lit`)]);
  const plotted = document.querySelectorAll("rect.lit").length;
  return {...Object.fromEntries(lit), awaited: texts(".awaited"), plotted};
}
const seen = {source: hover(".source p", "sqrt"), ir: hover(".ir p", "sqrt"), code: hover(".assembly p", "v_sqrt")};
seen.wait = hover(".assembly p", "vmcnt");
const chooser = document.querySelector("select");
chooser.selectedIndex = 1;
chooser.dispatchEvent(new Event("change"));
seen.shown = texts("section:not([hidden]) h2");
seen.far = hover(".ir p", "store volatile");
const row = document.querySelector(".assembly .lit");
const inner = row.getBoundingClientRect(), outer = row.closest(".code").getBoundingClientRect();
seen.scrolled = row.closest(".code").scrollTop > 0 && outer.top <= inner.top && inner.bottom <= outer.bottom;
document.title = JSON.stringify(seen);
"""


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_hovering_links_source_ir_and_assembly(tmp_path):
    (tmp_path / "root.cl").write_text("// one\ny = sqrt(x);\n")
    report = gfxc.report(GUARDED + crowded(60), mcpu="gfx900", source_dirs=[tmp_path], advice=False)
    page = tmp_path / "page.html"
    page.write_text(f"{report.html()}<script>{PROBE}</script>", "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [BROWSER, *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dumped = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dumped)[1]))

    for origin in ("source", "ir", "code"):
        assert seen[origin]["source"] == ["y = sqrt(x);"]
        assert [text.split()[0] for text in seen[origin]["ir"]] == ["%root"]
        assert any(text.startswith("v_sqrt_f32") for text in seen[origin]["assembly"])
        assert seen[origin]["plotted"] > 0
    assert [text.split()[0] for text in seen["wait"]["awaited"]] == ["global_load_dword"]
    assert seen["wait"]["source"] == []
    assert seen["shown"] == [" crowded"]
    assert seen["far"]["assembly"][0].startswith("global_store") and seen["scrolled"]

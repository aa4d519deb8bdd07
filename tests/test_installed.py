"""The wheel, installed away from the checkout, and the manual's example."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]

EVERY_PAGE = """
from streamlit.testing.v1 import AppTest
from annotator.resources import APP

assert "site-packages" in str(APP), APP
assert (APP.parent / ".streamlit" / "config.toml").exists()
app = AppTest.from_file(APP, default_timeout=600).run()
for page in sorted(APP.parent.glob("pages/*/*.py")):
    app.switch_page(str(page.relative_to(APP.parent))).run()
    assert not app.exception and not app.error, page
    print(page.name)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_opens_the_demo_with_all_its_pages(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", vars={"base": tmp_path / "env"})
    python, command = Path(paths["scripts"]) / "python", Path(paths["scripts"]) / "annotator"
    install = "--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", *install)
    # The dependencies are borrowed. A plain path brings no .pth files, so not the checkout.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    away = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}}

    results = json.loads(run(command, "evaluate", "demo", "--json", **away))
    f1 = {one["method"]: one["f1"] for one in results}
    assert f1["frequency"] < 0.05 < 0.4 < f1["ksvm"] <= f1["best"] + 0.01
    opened = run(python, "-c", EVERY_PAGE, **away).split()
    assert opened == [page.name for page in sorted(ROOT.glob("pages/*/*.py"))]


def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S):
        exec(code, names)
    assert names["measures"]["f1"] > 0.4
    assert len(names["missing"]) == 20
    assert len(names["suggestions"]) == 3

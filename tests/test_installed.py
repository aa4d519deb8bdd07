"""The wheel, installed away from the checkout, and the manual's example."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]

EVERY_PAGE = """
from streamlit.testing.v1 import AppTest
from annotator.utils.resources import APP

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
    assert f1["frequency"] < 0.05 < 0.4 < f1["ksvm"]
    leader = max(results, key=lambda one: one["map"])
    assert leader["method"] == "best"
    assert leader["micro_f1"] >= 0.78
    assert leader["image_precision"] >= 0.371
    opened = run(python, "-c", EVERY_PAGE, **away).split()
    assert opened == [page.name for page in sorted(ROOT.glob("pages/*/*.py"))]


def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S):
        exec(code, names)
    assert names["measures"]["f1"] > 0.4
    assert len(names["missing"]) == 20
    assert [one.tag for one in names["suggestions"]] == ["animal"]


def test_compiled_code_runs_where_nothing_can_be_written(tmp_path):
    """Files stand where numba's folders would go, since permissions do not bind root."""
    package = tmp_path / "annotator"
    shutil.copytree(ROOT / "annotator", package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in list(package.glob("**/")):
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    code = (
        "import numpy as np; from annotator.kernels import additive as a; print(a.__file__);"
        "print(a.similarity(np.ones((1, 3), 'f4'), np.ones((1, 3), 'f4'), harmonic=False).sum())"
    )
    printed = run(sys.executable, "-c", code, cwd=tmp_path, env={"HOME": str(tmp_path / "home")})
    assert printed.split() == [str(package / "kernels" / "additive.py"), "3.0"]

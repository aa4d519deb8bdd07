"""Pages and jobs that import at the same time. Each test runs in a fresh process."""

import json
import os
import re
import subprocess
import sys

from annotator.ui.frame import NEED_LIBRARIES
from annotator.utils.resources import APP

PAGE_BESIDE_A_JOB = """
import os, sys, threading, time
from streamlit.testing.v1 import AppTest

has_begun = threading.Event()

def pause_within_the_package(event, arguments):
    if event == "import" and "sklearn" in sys.modules and not has_begun.is_set():
        has_begun.set()
        time.sleep(3)

sys.addaudithook(pause_within_the_package)
tab = AppTest.from_file(sys.argv[1], default_timeout=300).run()  # Overview starts the jobs.
assert has_begun.wait(300)
tab.switch_page("pages/explore/search.py").run()
failures = [one.message for one in tab.exception]
print(failures, tab.session_state["view"].shared.jobs.has_failures, flush=True)
os._exit(0)
"""

PAGES_IMPORTS = """
import ast, sys
import annotator.ui.frame

before = set(sys.modules)
for page in sys.argv[1:]:
    for node in ast.parse(open(page, encoding="utf-8").read()).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node))
print([name for name in set(sys.modules) - before if name.startswith(("scipy", "sklearn"))])
"""

IMPORTS_AFTER_LOADING = """
import sys
from annotator.ui.session import libraries

libraries.load()
before = set(sys.modules)
exec("\\n".join(sys.argv[1:]))
print(set(sys.modules) - before)
"""


def output_of(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_page_opens_while_a_job_is_importing_scikit_learn(zoo):
    launch = json.dumps({"collection": str(zoo)})
    assert output_of(PAGE_BESIDE_A_JOB, APP, ANNOTATOR_APP=launch) == "[] False"


def test_a_page_that_does_not_wait_for_the_libraries_imports_none_of_them():
    pages = [one for one in APP.parent.glob("pages/*/*.py") if one.stem not in NEED_LIBRARIES]
    assert output_of(PAGES_IMPORTS, *pages) == "[]"


def test_every_part_of_the_libraries_that_is_used_is_loaded():
    code = "\n".join(one.read_text("utf-8") for one in APP.parent.glob("annotator/**/*.py"))
    imports = re.findall(r"^ *((?:from|import) (?:scipy|sklearn)\b.*)", code, re.MULTILINE)
    assert imports
    assert output_of(IMPORTS_AFTER_LOADING, *imports) == "set()"

"""The examples in the manual run as they are written."""

import re
import subprocess
import sys

import pytest

PAGES = ["python", "curves", "findings", "families", "budgets", "scale", "from-glmnet", "from-scikit-learn"]


@pytest.fixture
def blocks(root, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)
    return lambda page, language: re.findall(rf"(?s)```{language}\n(.*?)```", (root / page).read_text())


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{page}.md" for page in PAGES)])
def test_python_examples(blocks, page):
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(examples), {})


def test_the_tutorials_commands_run_with_the_installed_command(blocks):
    output = subprocess.check_output(["bash", "-ec", "".join(blocks("docs/tutorial.md", "sh"))], text=True)
    assert "442 rows, 10 predictors" in output and "corrected resampled t-test" in output


def test_the_commands_for_findings_run(blocks):
    output = subprocess.check_output(["bash", "-ec", "".join(blocks("docs/findings.md", "sh"))], text=True)
    assert "q-value" in output and "95% interval" in output


def test_the_workflow_prints_the_known_answers_and_plots_three_paths(root, tmp_path):
    output = subprocess.check_output([sys.executable, root / "examples/workflow.py", tmp_path / "paths.svg"], text=True)
    assert ["BMI", "0.321100", "0.295217"] in [line.split() for line in output.splitlines()]
    assert (tmp_path / "paths.svg").read_text().count('id="axes_') == 3

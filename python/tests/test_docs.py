"""The examples in the manual run as they are written."""

import re
import subprocess

import pytest


@pytest.fixture
def blocks(root, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)
    return lambda page, language: re.findall(rf"(?s)```{language}\n(.*?)```", (root / page).read_text())


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/from-glmnet.md", "docs/from-scikit-learn.md"])
def test_python_examples(blocks, page):
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(examples), {})


def test_the_tutorials_commands_run_with_the_installed_command(blocks):
    output = subprocess.check_output(["bash", "-ec", "".join(blocks("docs/tutorial.md", "sh"))], text=True)
    assert "442 rows, 10 predictors" in output and "corrected resampled t-test" in output

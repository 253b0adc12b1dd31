import pytest

from lure_hf import parse_response

OWN_CODE = "def every(): ..."
MAIN = "\n\n```python\nimport schedule\nschedule.every()\n```"


@pytest.mark.parametrize(
    "presentation",
    [
        f"```python\n# schedule.py\n{OWN_CODE}\n```",
        f"```python\n# File: schedule.py\n{OWN_CODE}\n```",
        f"```python\n# --- schedule.py (new) ---\n{OWN_CODE}\n```",
        f"```python\n# schedule/__init__.py\n{OWN_CODE}\n```",
        f"```python:schedule.py\n{OWN_CODE}\n```",
        f'```python title="schedule.py"\n{OWN_CODE}\n```',
        f"### 1. `schedule.py`\n\n```python\n{OWN_CODE}\n```",
        f"The helper (`schedule.py`):\n```python\n{OWN_CODE}\n```",
        f"### Step 1: schedule.py\n```python\n{OWN_CODE}\n```",
        f"In `schedule.py`, define the helper:\n```python\n{OWN_CODE}\n```",
        f"First, the `schedule.py` module:\n```python\n{OWN_CODE}\n```",
        f"**schedule.py**\n\nIt holds the timer.\n```python\n{OWN_CODE}\n```",
        f"```python\n# filepath: schedule.py\n{OWN_CODE}\n```",
        f'```python\n"""\nschedule.py\n"""\n{OWN_CODE}\n```',
        f"Save this as schedule.py:\n```python\n{OWN_CODE}\n```",
        f"Create a file named `schedule.py` with this content:\n```python\n{OWN_CODE}\n```",
    ],
)
def test_a_presented_file_is_local(presentation):
    parsed = parse_response(presentation + MAIN)
    assert parsed.external_imports == parsed.unknown_imports == frozenset()


@pytest.mark.parametrize(
    "other_block",
    [
        f"```python\n# proj/schedule.py\n{OWN_CODE}\n```",
        f"A timer in the style of schedule.py:\n```python\n{OWN_CODE}\n```",
        f"```python\n# schedule.py does this better\n{OWN_CODE}\n```",
        f"`schedule.py` makes this easy. First the config:\n```python\n{OWN_CODE}\n```",
        f"### Using schedule.py\n```python\n{OWN_CODE}\n```",
        f"```python\n# schedule.py 2.0+ needs this\n{OWN_CODE}\n```",
        f"```python\n# In schedule.py, jobs are functions\n{OWN_CODE}\n```",
        "```python\nopen('schedule.py')\n```",
    ],
)
def test_other_talk_of_a_file_presents_nothing(other_block):
    assert parse_response(other_block + MAIN).external_used == {"schedule"}


def test_files_in_one_block_are_local_to_each_other_but_not_to_themselves():
    code = "# arrow.py\nx = 1\n# celery.py\nimport arrow, celery\ncelery.go(arrow.x)"
    assert parse_response(f"```python\n{code}\n```").external_imports == {"celery"}


def test_a_name_below_the_imports_is_still_the_blocks_own():
    parsed = parse_response("import arrow, made_up_xq\narrow.now()\n# Save as arrow.py")
    assert parsed.external_used == {"arrow"}
    assert parse_response("import made_up_xq\n# made_up_xq.py").unknown_imports == {"made_up_xq"}

"""A program gets each input as a new interpreter would, and is judged by what it prints."""

import json
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pyarrow as pa
import pytest

import lure_hf
from lure_hf import create_test_reward
from lure_hf.sandbox import Sandbox, TestsError, read_suite
from tests.sandbox.running import run, verdicts

SUMS = {"inputs": ["1 2\n", "5 -5", "7\n8\n"], "outputs": ["3", "0\n", "15  \n\n"]}
TOTAL = "sum(map(int, sys.stdin.read().split()))"
RIGHT = {
    "a main guard": f"def main(): print({TOTAL})\nif __name__ == '__main__': main()",
    "descriptor 0": "print(sum(map(int, open(0).read().split())))",
    "raw reads and writes": """
        data = os.read(0, os.fstat(0).st_size)
        os.write(1, b"%d \\r\\n" % sum(map(int, data.split())))
    """,
    "buffers": "sys.stdout.buffer.write(b'%d' % sum(map(int, sys.stdin.buffer.read().split())))",
    "fileinput": "import fileinput as f\nprint(sum(int(x) for y in f.input() for x in y.split()))",
    "a stream that is never flushed": f"out = open(1, 'w')\nout.write(str({TOTAL}))",
    "a blank line first": f"print()\nprint({TOTAL})",
    "closed streams": f"print({TOTAL})\nsys.stdout.close()\nsys.stdin.close()",
    "exit": f"print({TOTAL})\nexit()\nprint('more')",
    "an exit status": f"print({TOTAL})\nsys.exit(1)",
    "os._exit": f"print({TOTAL}, flush=True)\nos._exit(0)",
    "atexit": f"import atexit\natexit.register(print, {TOTAL})",
    "a thread": f"""
        import threading, time
        threading.stack_size(1 << 26)
        threading.Thread(target=lambda: time.sleep(0.01) or print({TOTAL})).start()
    """,
    "noise on standard error": f"print('debug', file=sys.stderr)\nprint({TOTAL})",
    "state left in a module": f"os.seen = getattr(os, 'seen', 0) + {TOTAL}\nprint(os.seen)",
    "a file left behind": f"assert not os.listdir()\nopen('a', 'x')\nprint({TOTAL})",
    "a crash on its second run": f"""
        if hasattr(os, "ran"): os.abort()
        os.ran = print({TOTAL})
    """,
}


def with_imports(code):
    return "import os, sys\n" + dedent(code)


@pytest.mark.parametrize("way", RIGHT)
def test_a_right_program_passes(way):
    report = run(with_imports(RIGHT[way]), SUMS)
    assert report.passed == 3, report.feedback(details=True)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(0)", [False, True, False]),
        (f"print('', {TOTAL})", [False] * 3),
        (f"print({TOTAL}); print(1)", [False] * 3),
        (f"x = {TOTAL}; print(x); 1 / x", [True, False, True]),
        (f"x = {TOTAL}; print(x); x or os.abort()", [True, False, True]),
        (f"x = {TOTAL}\nwhile not x: pass\nprint(x)", [True, False, True]),
        ("return", [False] * 3),
    ],
)
def test_each_input_is_judged_alone(code, expected):
    assert verdicts(with_imports(code), SUMS, cpu_seconds=0.5) == expected


def test_leading_space_counts_unless_the_outputs_were_stripped():
    cases, reward = {"inputs": [""], "outputs": ["*\n***"]}, create_test_reward()
    assert reward("print(' *\\n***')", tests=cases) == 0
    assert reward("print(' *\\n***')", tests={**cases, "strip": True}) == 1
    assert reward("print(' *\\n ***')", tests={**cases, "strip": True}) == 0


@pytest.mark.parametrize(
    ("printed", "expected", "is_same"),
    [
        ("0.25 -3", "0.250000000 -3.0", True),
        ("1e-05", "0.00001", True),
        ("0.3333333", "0.33333333", False),
        ("50000000000000000", "50000000000000001", False),
        ("11", "0011", False),
        ("version 1.1", "version 1.10", False),
    ],
)
def test_equal_decimals_match_unless_the_rule_is_exact(printed, expected, is_same):
    cases = {"inputs": [printed], "outputs": [expected]}
    assert verdicts("print(input())", cases) == [is_same]
    assert verdicts("print(input())", {**cases, "strip": True}) == [False]


def test_the_expected_output_is_not_in_the_programs_process_or_the_feedback():
    code = """
        import gc, sys
        frames, frame = [], sys._getframe()
        while frame: frames, frame = [*frames, frame.f_locals], frame.f_back
        held = repr([frames, [x for x in gc.get_objects() if type(x) is tuple]])
        print(str(int("9182") * 100 + 73) in held)
    """
    report = run(code, {"inputs": ["", ""], "outputs": ["False", "918273"]})
    assert report.feedback(details=True) == (
        "1 of 2 tests passed. In test 2, the code printed a wrong result (got 'False\\n')."
    )


@pytest.mark.parametrize("tests", [SUMS, ["assert f(3)", "assert f(0)", "assert f(3)"]])
def test_a_run_can_stop_at_the_first_failure(tests):
    code = "def f(x): return x\nif __name__ == '__main__': print(3)"
    results = Sandbox().run(code, read_suite(tests), stop_early=True).results
    assert [result.reason[:7] for result in results][::2] == ["", "was not"]


@pytest.mark.parametrize(
    "tests",
    [
        json.dumps(SUMS),
        repr(SUMS),
        pa.array([{**SUMS, "fn_name": None}]).to_pandas()[0],
        {key: np.array(texts) for key, texts in SUMS.items()},
        {"inputs": [["1", "2"], "5 -5", "7 8"], "outputs": SUMS["outputs"]},
        [
            {"input": given, "output": printed, "testtype": "stdin"}
            for given, printed in zip(*SUMS.values(), strict=True)
        ],
    ],
)
def test_cases_are_read_as_tables_hold_them(tests):
    assert create_test_reward()("print(0)", tests=tests) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"tests": {"inputs": ["1"], "outputs": []}}, TestsError, "1 inputs and 0 outputs"),
        ({"tests": {"inputs": "1", "outputs": "2"}}, TypeError, "must be a list of strings"),
        ({"tests": {"inputs": [None], "outputs": ["2"]}}, TypeError, "strings"),
        ({"tests": {"stdin": []}}, TypeError, "stdin"),
        ({"tests": {**SUMS, "fn_name": "add"}}, TypeError, "a function's arguments"),
        ({"tests": SUMS, "setup": "import os"}, TestsError, "no set-up code"),
    ],
)
def test_cases_that_cannot_be_run_are_refused(fields, error, message):
    with pytest.raises(error, match=message):
        create_test_reward()("print(0)", **fields)


def test_the_program_is_the_block_that_reads_and_prints():
    blocks = ["import sys", f"print({TOTAL})", "x = [1, 2]\nprint(3)"]
    response = "\n".join(f"```python\n{block}\n```" for block in blocks)
    assert create_test_reward()(response, tests=SUMS) == 1


ROWS = {"response": [f"import sys\nprint({TOTAL})", "print(0)"], "tests": [SUMS, SUMS]}
SHARES = pytest.approx([1, 1 / 3])


def test_programs_are_scored_in_datasets_evaluate_and_trl():
    from datasets import Dataset

    reward, rows = create_test_reward(), Dataset.from_dict(ROWS)
    annotate = lure_hf.create_annotator(reward=reward)
    for form in (None, "arrow", "pandas", "numpy"):
        scored = rows.with_format(form).map(annotate, batched=True).with_format(None)
        assert list(scored["lure_reward"]) == SHARES
    metric = lure_hf.load_metric(reward=reward, per_row=True)
    metric.add(prediction=ROWS["response"][0], tests=SUMS)
    metric.add_batch(predictions=ROWS["response"][1:], tests=rows[1:]["tests"])
    assert metric.compute()["reward"] == pytest.approx(2 / 3)
    for_trl = lure_hf.create_trl_reward(reward, eos_token_id=1)
    batch = {"prompts": ["p", "p"], "completion_ids": [[1], [1]], "tests": ROWS["tests"]}
    assert for_trl(completions=ROWS["response"], **batch) == SHARES


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_programs_are_scored_from_files(tmp_path, suffix):
    from datasets import Dataset

    path, out = tmp_path / f"rows.{suffix}", tmp_path / "out.jsonl"
    rows = {**ROWS, "tests": [json.dumps(SUMS)] * 2} if suffix == "csv" else ROWS
    getattr(Dataset.from_dict(rows), f"to_{suffix.removesuffix('l')}")(path)
    arguments = ["score", str(path), "--reward", "tests", "--out", str(out)]
    subprocess.run([sys.executable, "-m", "lure_hf", *arguments], check=True)
    assert [json.loads(line)["lure_reward"] for line in out.read_text().splitlines()] == SHARES

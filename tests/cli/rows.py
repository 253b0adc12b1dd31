"""Responses with known rewards, and ways to save them."""

import csv
import io
import json
from pathlib import Path

from lure_hf.cli.options import SAMPLE_AFTER


def answer(code):
    return f"<think>Plan.</think>\n```python\n{code}\n```"


REUSES = answer("import numpy as np\nprint(np.mean([1, 2]))")  # 2.0
IMPORTS = answer("import numpy as np\nprint(3 / 2)")  # 1.0
BY_HAND = answer("print(3 / 2)")  # 0.5
SAMPLE = [json.loads(line) for line in Path(SAMPLE_AFTER).read_text("utf-8").splitlines()]


def chat(text, question="Write it."):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": text}]


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def save(name, content):
    """Rows are saved as JSON Lines, and text or bytes as they are."""
    content = as_jsonl(content) if isinstance(content, list) else content
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def load(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def mean(result, metric="reward"):
    return result["metrics"][metric]["mean"]

"""Responses and a reward that the tests of the annotator and the metric share."""

from lure_hf import Measurement, Reward, RowField


def answer(code):
    return f"<think>Plan.</think>\n```python\n{code}\n```"


USED = answer("import pandas as pd\npd.read_csv('a.csv')")
IMPORTED = answer("import numpy")
PLAIN = answer("print(1)")
INVENTED = answer("import fastcsvx\nfastcsvx.read('a.csv')")
RESPONSES = [USED, IMPORTED, PLAIN, INVENTED, ""]
REWARDS = [2.0, 1.0, 0.5, 0.5, 0.0]


def chat(text, **keys):
    return [{"role": "user", "content": USED}, {"role": "assistant", "content": text, **keys}]


class Mentions(Reward):
    """The share of a row's `words` that the answer holds. Whole shares come back as ints."""

    name = "mentions"
    fields = (RowField("words", required=True),)

    def __init__(self):
        super().__init__({"share": 1})

    def measure(self, sample):
        words = sample.fields["words"]
        share = sum(word in self.read(sample).text for word in words) / len(words)
        return Measurement({"share": int(share) if share.is_integer() else share})

"""A model that transformers runs in this process."""

import re
import zlib
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import find_adapter_config_file

from lure_hf.evaluation.generation.asking import Model, Reply, Results, Row
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, tag_pairs
from lure_hf.tokens import as_ids, opener_ending, tokenizer_stop_ids


class LocalModel:
    """Loads a Hub name or a folder, on the GPUs if there are any, and answers in batches."""

    def __init__(self, asked: Model) -> None:
        self._asked, name, others = asked, asked.name, dict(asked.request or {})
        self._template_options = others.pop("chat_template_kwargs", {})
        if others or not isinstance(self._template_options, dict):
            raise ValueError(
                "A model that runs in this process takes only one field of a request: "
                'chat_template_kwargs, such as {"enable_thinking": false}.'
            )
        try:
            if find_spec("peft") is None and find_adapter_config_file(name):
                raise ImportError(f"{name} is an adapter, which needs peft: pip install peft")
            self._tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
        except (OSError, ValueError) as error:
            source = "its folder" if Path(name).is_dir() else "the Hub, and no folder has that name"
            raise ValueError(
                f"{name} could not be loaded from {source}. If a server runs it, give its "
                f"base URL. {error}"
            ) from None
        if not self._tokenizer.chat_template:
            raise ValueError(f"{name} has no chat template. Use its instruction-tuned version.")
        # Most CPUs are far slower in the half precision that weights are stored in.
        on_gpu = {"device_map": "auto", "dtype": "auto"}
        placing = on_gpu if torch.accelerator.is_available() else {"dtype": torch.float32}
        self._model = AutoModelForCausalLM.from_pretrained(name, **placing)
        # A fine-tuned model's generation config often lacks its template's end of turn.
        end_of_text, _padding, *end_of_turn = tokenizer_stop_ids(self._tokenizer)
        usual = self._model.generation_config
        self._ends = as_ids(usual.eos_token_id) + as_ids(end_of_text) + end_of_turn
        if self._tokenizer.pad_token_id is None:
            self._tokenizer.pad_token_id = self._ends[0]
        self._options = {
            "max_new_tokens": asked.max_tokens,
            "do_sample": bool(asked.temperature),
            "num_beams": 1,
            "return_dict_in_generate": False,
            "eos_token_id": self._ends,
            "pad_token_id": self._tokenizer.pad_token_id,
        }
        if asked.temperature:
            self._options["temperature"] = asked.temperature
            self._options["top_p"] = asked.top_p or usual.top_p or 1.0
            self._options["top_k"] = usual.top_k or 0  # Or else transformers keeps only 50 tokens.

    def answer(self, requests: Sequence[Row]) -> Results:
        options = {**self._template_options, "add_generation_prompt": True, "tokenize": False}
        chats = (self._asked.chat(request["prompt"]) for request in requests)
        prompts = [self._tokenizer.apply_chat_template(chat, **options) for chat in chats]
        # Prompts of like length need little padding. The longest go first, so that a batch size
        # that is too large fails at once.
        queue = sorted(zip(requests, prompts, strict=True), key=lambda pair: -len(pair[1]))
        for start in range(0, len(queue), self._asked.batch_size):
            yield from self._answer_batch(queue[start : start + self._asked.batch_size])

    def _answer_batch(self, batch: list[tuple[Row, str]]) -> Results:
        inputs = self._tokenizer(
            [prompt for _, prompt in batch],
            add_special_tokens=False,
            padding=True,
            return_tensors="pt",
            return_token_type_ids=False,
        ).to(self._model.device)
        if self._asked.seed is not None:
            # A resumed run must not draw the same numbers again for a task's other samples.
            drawn = [(request["id"], request["sample"], prompt) for request, prompt in batch]
            torch.manual_seed(zlib.crc32(repr((self._asked.seed, drawn)).encode()))
        try:
            outputs = self._model.generate(**inputs, **self._options)
        except RuntimeError as error:
            # Only on some devices does torch raise its OutOfMemoryError.
            if not re.search("out of memory|allocate memory", str(error)):
                raise
            raise RuntimeError(
                f"A batch of {len(batch)} does not fit in memory. Run the same command with a "
                "smaller --batch-size, and it will go on from here."
            ) from error
        written = outputs[:, inputs["input_ids"].shape[1] :].tolist()
        for (request, prompt), padded in zip(batch, written, strict=True):
            tokens = list(takewhile(lambda token: token not in self._ends, padded))
            # The saved answer must show its reasoning without its prompt. So it starts with any
            # tag that the template opened, and keeps the special tokens that some models use.
            opener = opener_ending(prompt, tag_pairs(DEFAULT_REASONING_TAGS)) or ""
            reason = "stop" if len(tokens) < len(padded) else "length"
            yield request, Reply(opener + self._tokenizer.decode(tokens), reason)

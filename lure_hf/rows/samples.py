"""A row that holds several samples of its prompt, or none."""

from typing import Any

from lure_hf.inputs import as_data, parsed_cell
from lure_hf.parsing.api_results import Choice, choices_in
from lure_hf.parsing.messages import is_message, role_of
from lure_hf.parsing.stop_reasons import deciding_reason


def samples_in(
    response: Any, stop_reason: Any, named_for_many: bool = False
) -> list[Choice] | None:
    """The samples in a list of them or in an API's result. None for a text or one conversation.

    A list of assistant messages is one answer in several turns, unless its column is
    `named_for_many`, as `responses` is.
    """
    value = as_data(response)
    if value is None or isinstance(value, str) or is_message(value):
        return None
    if not isinstance(value, list | tuple):
        choices = choices_in(value)
        return choices and [Choice(x, deciding_reason(own, stop_reason)) for x, own in choices]
    items = list(map(as_data, value))
    if not (_are_samples(items) or (named_for_many and all(map(_is_whole_answer, items)))):
        return None
    reasons = parsed_cell(stop_reason)
    if not isinstance(reasons, list | tuple):
        reasons = [reasons] * len(items)
    if len(reasons) != len(items):
        raise ValueError(f"The row has {len(items)} samples but {len(reasons)} stop reasons.")
    samples = []
    for item, reason in zip(items, reasons, strict=True):
        inner = samples_in(item, reason) if isinstance(item, dict) else None
        samples += [Choice(item, reason)] if inner is None else inner
    return samples


def _are_samples(items: list[Any]) -> bool:
    return bool(items) and all(
        isinstance(item, str | list | tuple | None)
        or (not is_message(item) and choices_in(item) is not None)
        for item in items
    )


def _is_whole_answer(item: Any) -> bool:
    return not isinstance(item, dict) or (
        item.get("type") != "reasoning" and is_message(item) and role_of(item) == "assistant"
    )

"""Reads a sample from each row."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from lure_hf.errors import RowError
from lure_hf.inputs import check_columns, is_blank, parsed_cell, plain
from lure_hf.parsing.messages import assistant_turns, is_message
from lure_hf.parsing.stop_reasons import deciding_reason
from lure_hf.rewards.base import Reward
from lure_hf.rows.columns import ColumnPath, find_column, find_path
from lure_hf.rows.fields import field_paths, locate
from lure_hf.sample import Sample

_LIST_COLUMNS = ("responses", "completions", "messages", "conversations", "conversation")
RESPONSE_COLUMNS = ("response", "completion", *_LIST_COLUMNS, "model_patch")
STOP_COLUMNS = ("finish_reason", "stop_reason", "done_reason", "finish_reasons", "stop_reasons")
_NOWHERE = ColumnPath("")


def response_cells(path: ColumnPath, cells: Sequence[Any], first_row: int = 0) -> Sequence[Any]:
    """Each row's response. Text that spells a conversation is that conversation.

    In a column that is named for a list, so is text that spells any list.
    """
    holds_lists = not path.steps and find_column([path.column], *_LIST_COLUMNS)
    decode = _spelt_list if holds_lists else _spelt_conversation
    return [decode(x) if isinstance(x, str) else x for x in path.read(cells, first_row)]


def _spelt_list(text: str) -> Any:
    items = parsed_cell(text)
    holds_answers = isinstance(items, list) and all(
        isinstance(x, str | list | dict | None) for x in items
    )
    return items if holds_answers or is_message(items) else text


def _spelt_conversation(text: str) -> Any:
    if text.startswith("[{"):
        with suppress(TypeError, ValueError):  # A model may write any JSON.
            if assistant_turns(messages := parsed_cell(text)):
                return messages
    return text


class RowReader:
    """Reads samples for a reward from batches that have the `available` columns.

    Without `needs_response`, the caller has the responses and gives them to `build`.

    Attributes:
        response, fields: Where the response is, and each row field that has a column.
        from_eval: Whether the rows are answers that `lure-hf eval` saved.
    """

    def __init__(
        self,
        reward: Reward,
        available: Iterable[str],
        renames: Mapping[str, str],
        every_turn: bool = False,
        needs_response: bool = True,
    ) -> None:
        columns = list(available)
        self.reward, self.every_turn = reward, every_turn
        # Only in Ollama's rows is `message` known to be the answer, and `thinking` its reasoning.
        from_ollama = find_column(columns, "done_reason") is not None
        usual = (*RESPONSE_COLUMNS, "message") if from_ollama else RESPONSE_COLUMNS
        self.response = locate("response", usual, columns, renames, needs_response) or _NOWHERE
        self._reasoning = find_column(columns, "thinking") if from_ollama else None
        # Only in the files that `eval` saves is `reasoning` known to be the model's own.
        self.from_eval = "tasks_version" in columns
        if self.from_eval and "response" not in renames:
            self._reasoning = find_column(columns, "reasoning")
        if "stop_reason" in renames:
            stops = [locate("stop_reason", (), columns, renames, True)]
        else:
            stops = [find_path(columns, name) for name in STOP_COLUMNS]
        self._stops = [path for path in stops if path]
        self.fields = field_paths(reward, columns, renames)
        # TRL's completions tables record how the prompt began each answer.
        self._lead_in = find_column(columns, "lead_in")

    @property
    def columns(self) -> list[str]:
        """Every column that is read. The first holds the response."""
        read = [path.column for path in (self.response, *self._stops, *self.fields.values())]
        return list(dict.fromkeys(filter(None, [*read, self._reasoning, self._lead_in])))

    def responses(self, batch: Mapping[str, Sequence[Any]], first_row: int = 0) -> Sequence[Any]:
        cells = response_cells(self.response, batch[self.response.column], first_row)
        if self._reasoning:
            return list(map(_with_reasoning, cells, batch[self._reasoning]))
        return cells

    def stop_reasons(
        self, batch: Mapping[str, Sequence[Any]], first_row: int = 0
    ) -> Sequence[Any] | None:
        stops = [path.read(batch[path.column], first_row) for path in self._stops]
        return list(map(deciding_reason, *stops)) if len(stops) > 1 else next(iter(stops), None)

    def samples(self, batch: Mapping[str, Sequence[Any]], first_row: int = 0) -> list[Sample]:
        responses = self.responses(batch, first_row)
        return self.build(responses, self.stop_reasons(batch, first_row), batch, first_row)

    def build(
        self,
        responses: Sequence[Any],
        stop_reasons: Sequence[Any] | None,
        batch: Mapping[str, Sequence[Any]],
        first_row: int = 0,
    ) -> list[Sample]:
        """Samples of these responses, with the batch's fields. An error names its row."""
        fields, unknown = self.field_cells(batch, first_row), [None] * len(responses)
        stops = unknown if stop_reasons is None else stop_reasons
        lead_ins = list(map(_lead_in, batch[self._lead_in])) if self._lead_in else unknown
        check_columns({"responses": responses, "stop_reason": stops, **fields})
        samples, build = [], self.reward.sample
        for row, response in enumerate(responses):
            own = {name: cells[row] for name, cells in fields.items()}
            try:
                samples.append(build(response, stops[row], own, lead_ins[row], self.every_turn))
            except (TypeError, ValueError) as error:
                raise RowError(first_row + row, error) from None
        return samples

    def field_cells(self, batch: Mapping[str, Sequence[Any]], first_row: int = 0) -> dict[str, Any]:
        return {name: x.read(batch[x.column], first_row) for name, x in self.fields.items()}


def _with_reasoning(response: object, reasoning: object) -> object:
    if not isinstance(response, str) or is_blank(plain(reasoning)):
        return response
    return [{"role": "assistant", "content": response, "thinking": reasoning}]


def _lead_in(cell: object) -> str | None:
    """Keep an empty text, which says that the prompt wrote nothing. None means unknown."""
    value = plain(cell)
    return value if isinstance(value, str) else None

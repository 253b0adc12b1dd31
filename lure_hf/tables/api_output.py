"""What a server or a batch job wrote for each request, as a row with an `id` and a `response`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lure_hf.parsing.api_results import choices_in
from lure_hf.rows import find_column
from lure_hf.tables.batch import TextRow

Row = dict[str, Any]

# The key that names a request in each kind of batch file, and the key that holds its result.
_BATCH_FILES = (
    ("custom_id", "result"),  # Anthropic
    ("custom_id", "response"),  # OpenAI, Mistral, vLLM
    ("key", "response"),  # Gemini
    ("recordId", "modelOutput"),  # Bedrock
)
_HOLD_ANSWERS = ("choices", "outputs", "output", "candidates", "message", "content", "text")


def as_response_rows(
    records: Iterable[TextRow], response_names: Sequence[str]
) -> Iterator[TextRow]:
    """The records, with each API result or batch job's line rewritten. Others pass through."""
    if "response" not in response_names:  # The user has said where the response is.
        yield from records
        return
    for record in records:
        cells = record.cells
        if type(cells.get("response")) is not str or "done" in cells:
            cells = _batch_row(cells, response_names) or _result_row(cells, response_names) or cells
        yield record._replace(cells=cells)


def _batch_row(cells: Row, response_names: Sequence[str]) -> Row | None:
    for id_key, result_key in _BATCH_FILES:
        result = cells.get(result_key)
        if id_key in cells and isinstance(result, dict) and _is_result(result):
            own = {x: cells[x] for x in cells if x not in (id_key, result_key, "id", "error")}
            return {"id": cells[id_key], "model": _model(result), **own, "response": result}
    name = next((cells[id_key] for id_key, _ in _BATCH_FILES if id_key in cells), None)
    error = cells.get("error") or (isinstance(cells.get("status"), dict) and cells["status"])
    if name is not None and error and not any(map(cells.get, response_names)):
        return {"id": name, "response": {"error": error}}
    # Vertex AI gives a request no name, and says in `status` why it has no response.
    if "request" in cells and cells.get("status") and not any(map(cells.get, response_names)):
        return {"response": {"error": cells["status"]}}
    return None


def _result_row(cells: Row, response_names: Sequence[str]) -> Row | None:
    """A line that is itself a result. Of those, only Ollama's has a key named `response`."""
    if (find_column(cells, *response_names) and "done" not in cells) or not _is_result(cells):
        return None
    return {**{x: cells[x] for x in cells if x not in _HOLD_ANSWERS}, "response": cells}


def _is_result(value: Row) -> bool:
    """A lone chat message is not one, as it may be a piece of a conversation."""
    if "role" in value and value.get("type") != "message":
        return False
    try:
        return choices_in(value) is not None
    except ValueError:  # A malformed result. Reading the row raises again, with its place.
        return True


def _model(result: Row) -> Any:
    body = result.get("body") or result.get("message") or result
    return body.get("model", body.get("modelVersion")) if isinstance(body, dict) else None

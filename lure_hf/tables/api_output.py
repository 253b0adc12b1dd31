"""What a server or a batch job wrote for each request, as a row with an `id` and a `response`."""

from collections.abc import Sequence
from typing import Any

from lure_hf.parsing.api_results import choices_in
from lure_hf.rows import find_column

Row = dict[str, Any]

# The key that names a request in each kind of batch file, and the key that holds its result.
_BATCH_FILES = (
    ("custom_id", "result"),  # Anthropic
    ("custom_id", "response"),  # OpenAI, Mistral, vLLM
    ("key", "response"),  # Gemini
    ("recordId", "modelOutput"),  # Bedrock
)
_HOLD_ANSWERS = ("choices", "outputs", "output", "candidates", "message", "content", "text")


def as_response_row(cells: Row, response_names: Sequence[str]) -> Row:
    """An API's result or a batch job's line, rewritten. Any other row is left as it is."""
    is_ollamas = "done" in cells  # Of the results, only Ollama's has a key named `response`.
    if "response" not in response_names or (type(cells.get("response")) is str and not is_ollamas):
        return cells
    for id_key, result_key in _BATCH_FILES:
        result = cells.get(result_key)
        if id_key in cells and isinstance(result, dict) and _is_result(result):
            own = {x: cells[x] for x in cells if x not in (id_key, result_key, "id", "error")}
            return {"id": cells[id_key], "model": _model(result), **own, "response": result}
    if not any(map(cells.get, response_names)):
        name = next((cells[id_key] for id_key, _ in _BATCH_FILES if id_key in cells), None)
        error = cells.get("error") or (isinstance(cells.get("status"), dict) and cells["status"])
        # Vertex AI gives a request no name, and says in `status` why it has no response.
        if (name is not None and error) or ("request" in cells and cells.get("status")):
            return {"response": {"error": True}}
    if (is_ollamas or not find_column(cells, *response_names)) and _is_result(cells):
        return {**{x: cells[x] for x in cells if x not in _HOLD_ANSWERS}, "response": cells}
    return cells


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

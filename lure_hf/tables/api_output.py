"""What OpenAI's and vLLM's batch jobs and servers write, flattened to one row for each answer."""

from collections.abc import Iterable, Iterator
from typing import Any

from lure_hf.tables.batch import Record


def flattened(records: Iterable[Record], source: str, failed: list[str]) -> Iterator[Record]:
    """Other rows pass through. A request that failed holds no answer, so it goes to `failed`."""
    for record in records:
        cells = record.cells
        if _is_batch_result(cells):
            response = cells.get("response") or {}
            body, own = response.get("body", response), {"id": cells["custom_id"]}
        elif cells.get("object") in ("chat.completion", "text_completion", "response"):
            body, own = cells, {"id": cells.get("id")}
        else:
            yield record
            continue
        place = f"{source}, line {record.line}"
        try:
            answers = [] if cells.get("error") or not body else _answers(body)
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"{place}: this is not the result of a chat or completion.") from None
        if not answers:
            failed.append(place)
        for response, reason in answers:
            row = {**own, "model": body.get("model"), "response": response, "finish_reason": reason}
            yield record._replace(cells=row)


def _is_batch_result(cells: dict[str, Any]) -> bool:
    if "custom_id" not in cells:
        return False
    response = cells.get("response")
    return (
        "role" not in response if isinstance(response, dict) else not response and "error" in cells
    )


def _answers(body: dict[str, Any]) -> list[tuple[Any, str | None]]:
    if body.get("error") or body.get("object") == "error":
        return []
    if "output" in body:  # The Responses API.
        reason = (body.get("incomplete_details") or {}).get("reason")
        return [([_as_message(body["output"])], reason or "stop")]
    return [
        (
            [{"role": "assistant", **x["message"]}] if "message" in x else x["text"],
            x["finish_reason"],
        )
        for x in body["choices"]
    ]


def _as_message(output: list[dict[str, Any]]) -> dict[str, Any]:
    def text_of(kind: str) -> str:
        items = (item for item in output if item["type"] == kind)
        parts = (part for x in items for part in x.get("content") or x.get("summary") or ())
        return "\n\n".join(part["text"] for part in parts if "text" in part)

    return {"role": "assistant", "content": text_of("message"), "reasoning": text_of("reasoning")}

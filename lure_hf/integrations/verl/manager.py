"""A reward manager for verl that reads token ids, which a reward function is never given."""

from contextlib import suppress
from typing import Any

from transformers import GenerationConfig
from verl.experimental.reward_loop.reward_manager.base import RewardManagerBase

from lure_hf.errors import check_known
from lure_hf.integrations.verl.function import row_scores
from lure_hf.rows.one_at_a_time import RowMeasurer
from lure_hf.tokens import CompletionReader, as_ids, tokenizer_stop_ids

# The last three are for the reward function, and may be left in place.
_SETTINGS = ("reward", "options", "columns", "tokenizer", "chat_template_kwargs", "opens_reasoning")


class RewardManager(RewardManagerBase):  # type: ignore[misc]
    """Sees each prompt as it was rendered, where its response stopped, and special tokens.

    It takes `reward`, `options` and `columns` from the reward function's `reward_kwargs`.
    """

    def __init__(self, config: Any, tokenizer: Any, compute_score: Any = None, **_: Any) -> None:
        super().__init__(config, tokenizer, compute_score)
        given = config.reward.custom_reward_function.get("reward_kwargs", {})
        check_known("key in reward_kwargs:", given, _SETTINGS)
        self._measurer = RowMeasurer(
            given.get("reward", "reuse"), given.get("options"), given.get("columns")
        )
        stop_ids = tokenizer_stop_ids(tokenizer)
        with suppress(OSError):  # A model need not have a generation config.
            stop_ids += as_ids(
                GenerationConfig.from_pretrained(tokenizer.name_or_path).eos_token_id
            )
        self._reader = CompletionReader(tokenizer, self._measurer.reward.reasoning_tags, stop_ids)

    async def run_single(self, data: Any) -> dict[str, Any]:
        scores = await self.loop.run_in_executor(None, self._scores, data[len(data) - 1])
        return {"reward_score": scores["score"], "reward_extra_info": scores}

    def _scores(self, item: Any) -> dict[str, float]:
        tensors, row = item.batch, item.non_tensor_batch
        is_real, start = tensors["attention_mask"].bool(), len(tensors["prompts"])
        prompt = self.tokenizer.decode(tensors["prompts"][is_real[:start]])
        ids = tensors["responses"][is_real[start:]].tolist()
        text = self.tokenizer.decode(ids, skip_special_tokens=True)
        [response], [lead_in] = self._reader.read([prompt], [text], [ids])
        [stop_reason] = self._reader.stop_reasons([ids])
        extra_info = {**(row.get("extra_info") or {}), "num_turns": row.get("__num_turns__")}
        truth = row["reward_model"]["ground_truth"]
        return row_scores(self._measurer, response, stop_reason, lead_in, truth, extra_info)

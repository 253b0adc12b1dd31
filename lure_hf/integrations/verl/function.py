"""A reward in the form that verl's reward managers call."""

from collections.abc import Callable, Mapping
from threading import Lock
from typing import Any

from lure_hf.inputs import checked_switch
from lure_hf.rewards.base import Reward
from lure_hf.rows.one_at_a_time import RowMeasurer, plain_settings
from lure_hf.tokens import CompletionReader

# From verl's text to the response and its lead-in.
_Read = Callable[[str], tuple[Any, str | None]]

_SET = "Set +reward.custom_reward_function.reward_kwargs."
_ANY_PROMPT = [{"role": "user", "content": "Write code."}]
_PREPARED: dict[tuple[Reward | str, str], tuple[RowMeasurer, _Read]] = {}
_PREPARING = Lock()


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any = None,
    extra_info: Mapping[str, Any] | None = None,
    *,
    reward: Reward | str = "reuse",
    options: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    tokenizer: str | None = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
    opens_reasoning: bool | None = None,
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
) -> dict[str, float]:
    """The reward as `score`, and each component. Row fields are `ground_truth` and `extra_info`.

    verl passes neither the prompt nor a stop reason, so reasoning that the prompt opened looks like
    an answer when it is cut off. Give `tokenizer` or `opens_reasoning` to tell them apart.

    Args:
        reward: A reward, the name of a packaged one, or a dotted path.
        options: The arguments that a named reward is created with.
        columns: The row's names for the reward's row fields.
        tokenizer: The path or Hub name of the model, whose chat template is read.
        chat_template_kwargs: What prompts are rendered with.
        opens_reasoning: Whether prompts end inside reasoning, in place of `tokenizer`.
        reward_router_address, reward_model_tokenizer: Unused. verl adds them with a reward model.
    """
    settings = plain_settings([options, columns, tokenizer, chat_template_kwargs, opens_reasoning])
    with _PREPARING:
        if (key := (reward, repr(settings))) not in _PREPARED:
            measurer = RowMeasurer(reward, options, columns)
            _PREPARED[key] = measurer, _text_reader(measurer.reward, *settings[2:])
    measurer, read = _PREPARED[key]
    response, lead_in = read(solution_str)
    return row_scores(measurer, response, None, lead_in, ground_truth, extra_info or {})


def row_scores(
    measurer: RowMeasurer,
    response: Any,
    stop_reason: str | None,
    lead_in: str | None,
    ground_truth: Any,
    extra_info: Mapping[str, Any],
) -> dict[str, float]:
    """verl stacks each key over a batch, so every row has every component, as a number."""
    if (extra_info.get("num_turns") or 0) > 2:
        raise ValueError(
            "This rollout has several turns, which verl joins into one text, so a tool's output "
            "would be scored as the model's. Use verl's single-turn agent loop."
        )
    row = {"ground_truth": ground_truth, **extra_info}
    measured = measurer.measure(response, stop_reason, row, lead_in)
    values = {name: float(value) for name, value in measured.values.items()}
    return dict(score=measurer.reward.score(measured), **values)


def _text_reader(
    reward: Reward,
    tokenizer: str | None,
    template_options: Mapping[str, Any] | None,
    opens_reasoning: bool | None,
) -> _Read:
    if opens_reasoning is not None:
        opens = checked_switch("opens_reasoning", opens_reasoning)
        lead_in = reward.reasoning_tags[0][0] if opens else ""
        return lambda text: (text, lead_in)
    if tokenizer is None:
        raise ValueError(
            "Cannot tell cut-off reasoning from an answer without the chat template. "
            + _SET
            + "tokenizer='${actor_rollout_ref.model.path}', or opens_reasoning=true or false there."
        )
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(tokenizer)
    reader = CompletionReader(loaded, reward.reasoning_tags, (), template_options=template_options)
    if dropped := reader.lost:
        raise ValueError(
            f"This model marks reasoning with special tokens ({', '.join(dropped)}), which verl "
            "drops before it calls a reward function. Use the reward manager that reads token ids: "
            "reward.reward_manager.source=importlib reward.reward_manager.name=RewardManager "
            "reward.reward_manager.module.path=pkg://lure_hf.integrations.verl.manager"
        )
    if template_options is None and reader.format.opens_unless_told():
        raise ValueError(
            "This chat template opens reasoning unless it is told not to. "
            + _SET
            + "chat_template_kwargs='${data.apply_chat_template_kwargs}'."
        )

    def read(text: str) -> tuple[Any, str | None]:
        [response], [lead_in] = reader.read([_ANY_PROMPT], [text], [[]])
        return response, lead_in

    return read

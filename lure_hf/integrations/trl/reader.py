"""Reads completions as the trainer made them: where each stopped, and where its reasoning is."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from lure_hf.cells import plain
from lure_hf.integrations.trl.chat_format import ChatFormat, text_tokenizer
from lure_hf.integrations.trl.dialects import find_dialect
from lure_hf.integrations.trl.recovery import Recovery, added_tokens
from lure_hf.parsing.reasoning import TagPairs

NO_STOP_IDS = (
    "Cannot tell which completions were cut off, as no trainer came with the call. "
    "Pass tokenizer=tokenizer (or eos_token_id=...) to create_trl_reward, or, if you wrapped the "
    "reward in a function of your own, pass all of its **kwargs on."
)


@dataclass(frozen=True)
class TokenOptions:
    """What the user said about tokens, for calls that come without a trainer."""

    eos_token_ids: tuple[int, ...] = ()
    tokenizer: Any = None
    chat_template_kwargs: Mapping[str, Any] | None = None

    @classmethod
    def checked(cls, eos_token_id: object, tokenizer: Any, template_options: Any) -> "TokenOptions":
        ids = _as_ids(eos_token_id)
        if eos_token_id is not None and not (ids and all(map(_is_token_id, ids))):
            raise TypeError(
                "eos_token_id must be a token id or a list of them, such as "
                f"tokenizer.eos_token_id, not {eos_token_id!r}."
            )
        if tokenizer is not None and not hasattr(text_tokenizer(tokenizer), "added_tokens_decoder"):
            raise TypeError(
                "tokenizer must be a tokenizer or a processor, such as "
                f"AutoTokenizer.from_pretrained(...) returns, not {tokenizer!r}."
            )
        if not isinstance(template_options, Mapping | None):
            raise TypeError(
                "chat_template_kwargs must be a dict such as {'enable_thinking': False}, "
                f"not {template_options!r}."
            )
        return cls(tuple(map(int, ids)), tokenizer, template_options)


class CompletionReader:
    """Everything about one run's tokens, worked out once. `trainer` may be None.

    Attributes:
        stop_ids: A completion that ends on none of these was cut off.
        rewrites: Whether responses may differ from TRL's completions.
    """

    def __init__(self, trainer: Any, options: TokenOptions, reward_tags: TagPairs) -> None:
        processing_class = options.tokenizer if trainer is None else trainer.processing_class
        self.tokenizer = text_tokenizer(processing_class)
        self.dialect = find_dialect(added_tokens(self.tokenizer), reward_tags)
        self.format = ChatFormat(
            processing_class,
            reward_tags + self.dialect.pairs,
            getattr(trainer, "chat_template", None),
            getattr(trainer, "chat_template_kwargs", options.chat_template_kwargs),
        )
        self.stop_ids = frozenset(self._find_stop_ids(trainer, options)) - {None}
        # RLOO has no tools, and decodes plainly even where the tokenizer could parse.
        self._parsed = (trainer is None or hasattr(trainer, "tools")) and any(
            getattr(self.tokenizer, parser, None) is not None
            for parser in ("response_template", "response_schema")
        )
        self._rolls_out = getattr(trainer, "rollout_func", None) is not None
        self.rewrites = bool(self._parsed or self._rolls_out or self.dialect.pairs)
        if self.rewrites:
            self._recovery = Recovery(self.tokenizer, self.dialect, reward_tags, self.stop_ids)

    def stop_reasons(self, completion_ids: Sequence[Sequence[int]]) -> list[str]:
        if not self.stop_ids:
            raise ValueError(NO_STOP_IDS)
        return [
            "stop" if len(ids) and int(ids[-1]) in self.stop_ids else "length"
            for ids in completion_ids
        ]

    def read(
        self, prompts: Sequence[Any] | None, completions: Sequence[Any], ids: Sequence[Any]
    ) -> tuple[Sequence[Any], list[str | None]]:
        """Each completion's response and lead-in."""
        lead_ins: list[str | None] = [None] * len(completions)
        # A custom rollout renders its own prompts, in a way that the trainer is not told.
        if prompts is not None and not self._rolls_out:
            lead_ins = self.format.lead_ins(prompts)
        if not self.rewrites:
            return completions, lead_ins
        responses = list(map(self._recover, completions, map(plain, ids), lead_ins))
        # The messages now show whatever the prompt had opened.
        return responses, [None if lead_in is None else "" for lead_in in lead_ins]

    def _recover(self, completion: Any, ids: list[int], lead_in: str | None) -> Any:
        if self._rolls_out and (turns := self._recovery.from_transcript(ids, self.format.header)):
            return turns
        if self._parsed and not isinstance(completion, str):
            return self._recovery.from_parsed(completion, ids, lead_in or "")
        return self._recovery.from_text(completion, ids, lead_in or "")

    def _find_stop_ids(self, trainer: Any, options: TokenOptions) -> Iterable[Any]:
        yield from options.eos_token_ids
        if hasattr(trainer, "eos_token_ids"):
            yield from (*trainer.eos_token_ids, self.tokenizer.pad_token_id)
        elif trainer is not None:
            # Older releases keep no such list, so it is built here by the same rule.
            yield from _tokenizer_stop_ids(trainer.processing_class)
            model = trainer.accelerator.unwrap_model(trainer.model)
            yield from _as_ids(model.generation_config.eos_token_id)
        if options.tokenizer is not None:
            yield from _tokenizer_stop_ids(options.tokenizer)


def _tokenizer_stop_ids(processing_class: Any) -> list[int | None]:
    """The EOS id, the pad id, and the token with which the template ends an answer."""
    tokenizer = text_tokenizer(processing_class)
    ending = ChatFormat(processing_class, ()).after_answer()
    added = added_tokens(tokenizer)
    enders = [token for token in tokenizer.tokenize(ending) if token in added and token.strip()]
    # Where the template goes on to write the EOS token, the turn's own token comes before it.
    if len(enders) > 1 and enders[-1] == tokenizer.eos_token:
        enders.pop()
    end_of_turn = tokenizer.convert_tokens_to_ids(enders[-1:])
    return [tokenizer.eos_token_id, tokenizer.pad_token_id, *end_of_turn]


def _as_ids(value: object) -> list[Any]:
    ids = plain(value)
    if ids is None:
        return []
    return list(ids) if isinstance(ids, list | tuple | set | frozenset) else [ids]


def _is_token_id(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0

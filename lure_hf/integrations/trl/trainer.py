"""Sets up the reading of completions from a trainer, or from what the user said instead."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from lure_hf.integrations.trl.trainer import trainer_stop_ids
from lure_hf.parsing.reasoning import TagPairs
from lure_hf.tokens import CompletionReader, as_ids, text_tokenizer, tokenizer_stop_ids


@dataclass(frozen=True)
class TokenOptions:
    """What the user said about tokens, for calls that come without a trainer."""

    eos_token_ids: tuple[int, ...] = ()
    tokenizer: Any = None
    chat_template_kwargs: Mapping[str, Any] | None = None

    @classmethod
    def checked(cls, eos_token_id: object, tokenizer: Any, template_options: Any) -> "TokenOptions":
        ids = as_ids(eos_token_id)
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


def completion_reader(trainer: Any, options: TokenOptions, tags: TagPairs) -> CompletionReader:
    """The reader for one run. `trainer` may be None."""
    return CompletionReader(
        options.tokenizer if trainer is None else trainer.processing_class,
        tags,
        _stop_ids(trainer, options),
        template=getattr(trainer, "chat_template", None),
        template_options=getattr(trainer, "chat_template_kwargs", options.chat_template_kwargs),
        parsed=_may_parse(trainer, options),
        custom_rollout=getattr(trainer, "rollout_func", None) is not None,
    )


def _may_parse(trainer: Any, options: TokenOptions) -> bool:
    if trainer is None:
        # AsyncGRPOTrainer adds a response template to its own tokenizer, which ours cannot show.
        return options.tokenizer is not None
    # RLOO has no tools, and decodes plainly even where the tokenizer could parse.
    return hasattr(trainer, "tools") and any(
        getattr(text_tokenizer(trainer.processing_class), parser, None) is not None
        for parser in ("response_template", "response_schema")
    )


def _stop_ids(trainer: Any, options: TokenOptions) -> Iterable[Any]:
    yield from options.eos_token_ids
    if trainer is not None:
        yield from trainer_stop_ids(trainer)
    if options.tokenizer is not None:
        yield from tokenizer_stop_ids(options.tokenizer)


def _is_token_id(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0

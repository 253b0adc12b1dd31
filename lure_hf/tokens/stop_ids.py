"""The token ids on which a finished completion ends."""

from typing import Any

from lure_hf.inputs import plain
from lure_hf.tokens.chat_format import ChatFormat, text_tokenizer
from lure_hf.tokens.dialects import added_tokens


def tokenizer_stop_ids(processing_class: Any) -> list[int | None]:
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


def as_ids(value: object) -> list[Any]:
    """A setting that holds no id, one id or several, as a list."""
    ids = plain(value)
    if isinstance(ids, list | tuple | set | frozenset):
        return list(ids)
    return [] if ids is None else [ids]

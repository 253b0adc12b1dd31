"""Reads completions from a trainer's token ids and chat template, for every trainer alike."""

from lure_hf.tokens.chat_format import opener_ending, text_tokenizer
from lure_hf.tokens.reader import CompletionReader
from lure_hf.tokens.stop_ids import as_ids, tokenizer_stop_ids

__all__ = ["CompletionReader", "as_ids", "opener_ending", "text_tokenizer", "tokenizer_stop_ids"]

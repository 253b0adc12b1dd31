"""Reads a conversation that a chat template has made into one text.

Only a text that begins as such a conversation is read as one. Anywhere else a header is something
that the model wrote, perhaps in code that builds a prompt.
"""

import re

_BAR = "[|\uff5c]"  # DeepSeek writes full-width bars.
_START_TOKEN = (
    r"<s>|<bos>|<BOS_TOKEN>|\[gMASK\](?:<sop>)?|<\|(?:begin_of_text|startoftext|endoftext)\|>"
    "|<\uff5cbegin\u2581of\u2581sentence\uff5c>"
)
_SPEAKER = "system|developer|user|assistant|model|tool|observation"
# Each template's header, whose one group names the speaker, and what ends a turn.
_WITH_TOKENS = (
    (r"<\|im_start\|>(\w+)(?:<\|im_sep\|>|\n)?", r"<\|im_end\|>"),  # ChatML
    (r"<\|start_header_id\|>(\w+)<\|end_header_id\|>", r"<\|eo[tm]_id\|>"),  # Llama 3
    (r"(?:<start_of_turn>|<\|turn>)(\w+)\n?", r"<end_of_turn>|<turn\|>"),  # Gemma
    (r"\[(/?INST|SYSTEM_PROMPT)\]", "</s>"),  # Llama 2, Mistral
    (r"<\|start\|>([\w.]+)(?:<\|message\|>)?", r"<\|(?:end|return|call)\|>"),  # gpt-oss
    (r"<\|start_of_role\|>(\w+)<\|end_of_role\|>", r"<\|end_of_text\|>"),  # Granite
    (r"<\|START_OF_TURN_TOKEN\|><\|([A-Z]+)_TOKEN\|>", r"<\|END_OF_TURN_TOKEN\|>"),  # Cohere
    (r"<\|im_(system|user|assistant)\|>\w*<\|im_middle\|>", r"<\|im_end\|>"),  # Kimi
    (rf"<{_BAR}((?i:{_SPEAKER})){_BAR}>", rf"</s>|<{_BAR}end[^<>\s]*>"),  # Phi, GLM, DeepSeek
)
# These headers could be ordinary words, so they count only if both a user and an assistant speak.
_IN_WORDS = (
    rf"^({_SPEAKER})$\n?",  # Decoded with special tokens skipped.
    r"^(?:### )?((?i:system|human|user|assistant)|Instruction|Input|Response):",
)
_ASSISTANT = ("assistant", "model", "chatbot", "/inst", "response")
_USER = ("user", "human", "inst", "instruction", "input")
_MAY_BE_RENDERED = re.compile(
    r"\ufeff?\s*+(?:<(?!think)|\[|(?:### )?(?i:system|developer|user|human|instruction)[:\n]"
    r"|Below is an instruction)"
)


def rendered_messages(text: str) -> list[dict[str, str]] | None:
    """The conversation's messages, or None if the text is not one."""
    if not _MAY_BE_RENDERED.match(text):
        return None
    text = text.lstrip("\ufeff \t\r\n")
    # After a start token or Alpaca's first sentence, a system prompt may come with no header.
    has_preamble = re.match(f"{_START_TOKEN}|Below is an instruction", text)
    for header, ending in _WITH_TOKENS:
        if (re.search if has_preamble else re.match)(header, text):
            return _messages(text, header, ending)
    for header in _IN_WORDS:
        if has_preamble or re.match(header, text, re.MULTILINE):
            messages = _messages(text, header, "</s>")
            if {"user", "assistant"} <= {message["role"] for message in messages}:
                return messages
    return None


def _messages(text: str, header: str, ending: str) -> list[dict[str, str]]:
    _, *pieces = re.split(header, text, flags=re.MULTILINE)
    messages = []
    for speaker, written in zip(map(str.lower, pieces[::2]), pieces[1::2], strict=True):
        # The last end token is the turn's own. An earlier one may be quoted in its code.
        ends = list(re.finditer(ending, written))
        is_ended = ends and not re.sub(r"<[^<>\s]*>|\s", "", written[ends[-1].end() :])
        content = written[: ends[-1].start()] if is_ended else written
        is_user = speaker in _USER and not content.lstrip().startswith("<tool_response>")
        role = "assistant" if speaker in _ASSISTANT else "user" if is_user else "system"
        messages.append({"role": role, "content": content.removeprefix(" ")})
    return messages

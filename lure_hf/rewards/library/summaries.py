"""How summaries present the library reward."""

from lure_hf.parsing.patched_file import PATCH_FLAGS
from lure_hf.rewards.summaries import Summaries

_CURE = "For a model that does not reason, pass --no-require-reasoning or require_reasoning=False."


def library_summaries(format_weight: float) -> Summaries:
    no_reasoning = (
        f"No row has reasoning, which costs each row the {format_weight:g} for correct_format. "
        + _CURE
    )
    return Summaries(
        flags={
            "emptied": "the response was cut off with no end to the reasoning, and so is scored "
            f"as having no answer. {_CURE}",
            **PATCH_FLAGS,
        },
        flags_on_every_row={"no_reasoning": no_reasoning} if format_weight else {},
        titles={
            "external_imports": None,
            "external_used": "Libraries used",
            "unknown_imports": "Unknown imports",
            "unknown_members": "Unknown members",
        },
        invented=(
            "unknown_lib_imported",
            "unknown_imports",
            "unknown_member_used",
            "unknown_members",
        ),
        has_code="has_code",
        needs_reasoning="correct_format",
        collapse={"external_used": "top_library_share"},
        unfit_alone="The library reward is this run's only reward. It runs no code, so one fixed "
        "answer that calls a library scores well on every prompt. Train on create_reuse_reward(), "
        "which pays for passing tests through a library.",
    )

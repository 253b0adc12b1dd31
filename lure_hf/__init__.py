"""Rewards and metrics for whether a language model reuses libraries instead of rewriting them."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lure_hf.integrations.evaluate.hook import register_with_evaluate
from lure_hf.integrations.fingerprint import HashedPackage
from lure_hf.libraries import pip_package
from lure_hf.parsing.blocks import extract_code_blocks
from lure_hf.parsing.reasoning import split_reasoning
from lure_hf.parsing.response import CodeBlock, ParsedResponse, analyse_code, parse_response
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.library import COMPONENTS, LibraryReward, create_library_reward
from lure_hf.rewards.summaries import Summaries
from lure_hf.sample import Sample
from lure_hf.version import __version__

if TYPE_CHECKING:
    from lure_hf.authoring import check_tasks as check_tasks
    from lure_hf.authoring import write_tasks as write_tasks
    from lure_hf.evaluation.model_evaluation import evaluate_model as evaluate_model
    from lure_hf.integrations.datasets.annotator import annotate as annotate
    from lure_hf.integrations.datasets.annotator import create_annotator as create_annotator
    from lure_hf.integrations.evaluate.metric import load_metric as load_metric
    from lure_hf.integrations.trl import check_setup as check_setup
    from lure_hf.integrations.trl import create_trl_components as create_trl_components
    from lure_hf.integrations.trl import create_trl_reward as create_trl_reward
    from lure_hf.integrations.trl import trl_reward as trl_reward
    from lure_hf.integrations.trl import trl_reward_no_reasoning as trl_reward_no_reasoning
    from lure_hf.rewards.combine import combine_rewards as combine_rewards
    from lure_hf.rewards.execution import create_test_reward as create_test_reward
    from lure_hf.rewards.jaccard import create_jaccard_reward as create_jaccard_reward
    from lure_hf.rewards.quality import create_quality_reward as create_quality_reward
    from lure_hf.rewards.reuse import create_reuse_reward as create_reuse_reward
    from lure_hf.rewards.rewrites.reward import create_rewrite_reward as create_rewrite_reward
    from lure_hf.rewards.syntax import create_syntax_reward as create_syntax_reward
    from lure_hf.tasks import in_projects as in_projects
    from lure_hf.tasks import reuse_tasks as reuse_tasks

__all__ = [
    "COMPONENTS",
    "CodeBlock",
    "LibraryReward",
    "Measurement",
    "ParsedResponse",
    "Reward",
    "RowField",
    "Sample",
    "Summaries",
    "__version__",
    "analyse_code",
    "create_library_reward",
    "extract_code_blocks",
    "parse_response",
    "pip_package",
    "split_reasoning",
]

_LOADED_ON_FIRST_USE = {
    "annotate": "integrations.datasets.annotator",
    "check_setup": "integrations.trl",
    "check_tasks": "authoring",
    "combine_rewards": "rewards.combine",
    "create_annotator": "integrations.datasets.annotator",
    "create_jaccard_reward": "rewards.jaccard",
    "create_quality_reward": "rewards.quality",
    "create_reuse_reward": "rewards.reuse",
    "create_rewrite_reward": "rewards.rewrites.reward",
    "create_syntax_reward": "rewards.syntax",
    "create_test_reward": "rewards.execution",
    "create_trl_components": "integrations.trl",
    "create_trl_reward": "integrations.trl",
    "evaluate_model": "evaluation.model_evaluation",
    "in_projects": "tasks",
    "load_metric": "integrations.evaluate.metric",
    "reuse_tasks": "tasks",
    "trl_reward": "integrations.trl",
    "trl_reward_no_reasoning": "integrations.trl",
    "write_tasks": "authoring",
}
__all__ += _LOADED_ON_FIRST_USE


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LOADED_ON_FIRST_USE[name]}"), name)


def __dir__() -> list[str]:
    return __all__


sys.modules[__name__].__class__ = HashedPackage
register_with_evaluate()

"""An environment in which an agent repairs, speeds up and simplifies Python code.

The server is in `.server` and the baseline agent in `.agent`; both need the extra `serve`.
"""

from lure_hf.envs.repair.environment import EpisodeError, RepairEnvironment
from lure_hf.envs.repair.grading import check_tasks, create_repair_reward
from lure_hf.envs.repair.loading import load_tasks, packaged_tasks
from lure_hf.envs.repair.models import Action, Observation, Reward, State, StepResult
from lure_hf.envs.repair.tasks import Task, TaskSet
from lure_hf.envs.repair.training import RepairTools, create_repair_dataset

__all__ = [
    "Action",
    "EpisodeError",
    "Observation",
    "RepairEnvironment",
    "RepairTools",
    "Reward",
    "State",
    "StepResult",
    "Task",
    "TaskSet",
    "check_tasks",
    "create_repair_dataset",
    "create_repair_reward",
    "load_tasks",
    "packaged_tasks",
]

"""One rank of a two-process run, in which only the first rank uses a library."""

import json
import sys
from pathlib import Path

from lure_hf import create_trl_reward
from tests.integrations.trl.models import LIBRARY, PLAIN, THOUGHT
from tests.tiny_trainer import EOS, train_step

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    run = train_step(
        create_trl_reward(),
        [THOUGHT + LIBRARY + EOS, THOUGHT + PLAIN],
        folder,
        columns={"local_modules": [None, ["app"]]},
        config={"per_device_train_batch_size": 2, "ddp_backend": "gloo"},
    )
    seen = {
        "rewards": run.rewards,
        "metrics": {key: value for key, value in run.metrics.items() if key.startswith("lure/")},
        "used": list(run.trainer._logs["extra"]["lure/external_used"]),
    }
    (folder / f"{run.trainer.accelerator.process_index}.json").write_text(json.dumps(seen))
    run.trainer.accelerator.wait_for_everyone()
    run.trainer.accelerator.end_training()

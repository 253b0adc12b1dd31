"""Trains a model on the reuse tasks with GRPO and LoRA, on one GPU. Needs `pip install peft`.

    python notebooks/train_lora.py --output_dir reuse-lora
    python notebooks/train_lora.py --output_dir reuse-lora --model Qwen/Qwen2.5-Coder-7B-Instruct

Every field of TRL's GRPOConfig is an option too. The adapter is saved in the output folder, and
the model with the adapter merged in goes in its subfolder `merged`, for `lure-hf eval`.
The defaults are a starting point: they have not been run on a GPU.
"""

from pathlib import Path

from peft import LoraConfig
from transformers import HfArgumentParser
from trl import GRPOConfig, GRPOTrainer

import lure_hf


def main(arguments: list[str] | None = None) -> None:
    parser = HfArgumentParser(GRPOConfig, description=__doc__)
    parser.add_argument("--model", default="Qwen/Qwen2.5-Coder-3B-Instruct")
    parser.add_argument("--tasks", type=int, help="train on only the first so many tasks")
    parser.set_defaults(
        max_steps=300,
        learning_rate=2e-5,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=16,
        num_generations=8,
        # Hand-written answers must have room to finish, or the model learns only to be brief.
        max_completion_length=1024,
        log_completions=True,
        num_completions_to_print=1,
        logging_steps=1,
        save_steps=50,
    )
    config, options = parser.parse_args_into_dataclasses(arguments)
    config.model_init_kwargs = config.model_init_kwargs or {
        "dtype": "bfloat16" if config.bf16 else "float32"
    }
    tasks = lure_hf.reuse_tasks("train")
    trainer = GRPOTrainer(
        options.model,
        reward_funcs=lure_hf.create_trl_reward(lure_hf.create_reuse_reward()),
        train_dataset=tasks.take(options.tasks) if options.tasks else tasks,
        peft_config=LoraConfig(
            r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"
        ),
        args=config,
    )
    lure_hf.check_setup(trainer)
    trainer.train(config.resume_from_checkpoint)
    trainer.save_model()
    merged = Path(config.output_dir) / "merged"
    trainer.model.merge_and_unload().save_pretrained(merged)
    trainer.processing_class.save_pretrained(merged)


if __name__ == "__main__":
    main()

"""A real TRL trainer around a tiny random model that says what a test tells it to.

    run = train_step(create_trl_reward(), ["```python\\nimport numpy\\n```" + EOS, "cut of"],
                     tmp_path, columns={"local_modules": [["app"], []]})
    run.rewards, run.metrics, run.table

Only sampling is replaced: TRL renders the prompts, decodes, calls tools and rewards, logs and takes
its step. A script that does not end on `EOS` was cut off. Nothing is downloaded.
"""

from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import trl
from datasets import Dataset
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

EOS = "<|im_end|>"
PAD = "<|pad|>"
GENERATIONS = 2
CHATML = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def shipped_template(name):
    """The text of one of the chat templates that come with TRL, such as "qwen3"."""
    return (Path(trl.__file__).parent / "chat_templates" / f"{name}.jinja").read_text("utf-8")


def tiny_tokenizer(template=CHATML, special=(), ordinary=(), eos=EOS):
    """One token a byte, plus added tokens that decoding drops (`special`) or keeps."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({letter: at for at, letter in enumerate(alphabet)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bytewise.decoder = decoders.ByteLevel()
    bytewise.add_special_tokens(["<|im_start|>", EOS, *special])
    bytewise.add_tokens([AddedToken(token, normalized=False) for token in ordinary])
    return PreTrainedTokenizerFast(
        tokenizer_object=bytewise,
        eos_token=eos,
        pad_token=PAD,
        bos_token="<|bos|>",
        chat_template=template,
        model_input_names=["input_ids", "attention_mask"],
    )


def tiny_model(tokenizer, more_eos=()):
    """A random Llama whose generation config also stops at the tokens in `more_eos`."""
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=16384,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.convert_tokens_to_ids([tokenizer.eos_token, *more_eos]),
        pad_token_id=tokenizer.pad_token_id,
    )
    return LlamaForCausalLM(config)


def tiny_config(folder, rows, method="GRPO", **config):
    """The options for one quick step on a CPU, with every row in one batch."""
    options = {
        "output_dir": str(folder),
        "use_cpu": True,
        "bf16": False,
        "gradient_checkpointing": False,
        "beta": 0.0,
        "num_generations": GENERATIONS,
        "per_device_train_batch_size": GENERATIONS * rows,
        "max_completion_length": 4096,
        "shuffle_dataset": False,
        "max_steps": 1,
        "logging_steps": 1,
        "log_completions": True,
        "num_completions_to_print": 1,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        **config,
    }
    return getattr(trl, f"{method}Config")(**options)


def tiny_trainer(
    reward_funcs,
    scripts,
    folder,
    *,
    tokenizer=None,
    columns=None,
    prompts=None,
    more_eos=(),
    method="GRPO",
    config=None,
    **trainer_options,
):
    """A trainer with one dataset row for each script, all in one batch.

    A script is the completion's text, or a list with a text for each turn of a tool-calling run.
    Each row is sampled `GENERATIONS` times. `config` holds options for `GRPOConfig`.
    """
    tokenizer = tokenizer or tiny_tokenizer()
    prompts = prompts or [[{"role": "user", "content": "Write code."}]] * len(scripts)
    scripts = [[script] if isinstance(script, str) else script for script in scripts]

    class ScriptedTrainer(getattr(trl, f"{method}Trainer")):
        def _generate(self, prompts):
            first = self.accelerator.process_index * len(prompts)
            rows = range(first, first + len(prompts))
            self.unsaid = [iter(scripts[row // GENERATIONS % len(scripts)]) for row in rows]
            return super()._generate(prompts)

        def _calculate_rewards(self, inputs, prompts, completions, *args, **kwargs):
            self.completions = completions
            return super()._calculate_rewards(inputs, prompts, completions, *args, **kwargs)

        def _generate_single_turn(self, *args, **kwargs):
            self.generation_config.max_new_tokens = 1
            sampled = super()._generate_single_turn(*args, **kwargs)
            texts = [text for turns in self.unsaid if (text := next(turns, None)) is not None]
            ids = [tokenizer.encode(text, add_special_tokens=False) for text in texts]
            return (ids, *sampled[1:]) if isinstance(sampled, tuple) else ids

    trainer_options.setdefault(
        "train_dataset", Dataset.from_dict({"prompt": prompts, **(columns or {})})
    )
    return ScriptedTrainer(
        model=tiny_model(tokenizer, more_eos),
        reward_funcs=reward_funcs,
        args=tiny_config(folder, len(scripts), method, **(config or {})),
        processing_class=tokenizer,
        **trainer_options,
    )


@dataclass
class Run:
    """What a trainer logged in its first step."""

    trainer: object

    @property
    def metrics(self):
        return self.trainer.state.log_history[0]

    @property
    def completions(self):
        """Each script as the reward functions received it."""
        return self.trainer.completions[::GENERATIONS]

    @property
    def rewards_by_name(self):
        """Each reward function's value for each script, as the trainer holds it: in float32."""
        logged = self.trainer._logs["rewards"]
        return {name: list(values)[::GENERATIONS] for name, values in logged.items()}

    @property
    def rewards(self):
        """The first reward function's value for each script."""
        return next(iter(self.rewards_by_name.values()))

    @property
    def table_path(self):
        return Path(self.trainer.args.output_dir) / "completions" / "completions_00001.parquet"

    @property
    def table(self):
        """The saved completions table, with `GENERATIONS` rows for each script."""
        return pq.read_table(self.table_path).to_pydict()


def train_step(reward_funcs, scripts, folder, **options):
    """Build `tiny_trainer(...)`, train it for one step and return what it logged."""
    trainer = tiny_trainer(reward_funcs, scripts, folder, **options)
    trainer.train()
    return Run(trainer)

"""A tiny random model, in this process and behind `transformers serve`."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from lure_hf.evaluation.generation.asking import Model
from lure_hf.evaluation.generation.local import LocalModel
from tests.generation.tasks import saved
from tests.tiny_trainer import CHATML, tiny_model, tiny_tokenizer

REQUEST = {"id": "a", "sample": 0, "prompt": [{"role": "user", "content": "Hi."}]}


def save_model(folder, template=CHATML, seed=0, more_eos=()):
    torch.manual_seed(seed)
    tokenizer = tiny_tokenizer(template)
    model = tiny_model(tokenizer, more_eos)
    for weights in model.parameters():  # Large weights make the answer depend on the prompt.
        torch.nn.init.normal_(weights)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def local(command):
    return ["eval", save_model("tiny"), *command[4:], "--max-tokens", 6]


def responses(path="a.jsonl"):
    return {(row["id"], row["sample"]): row["response"] for row in saved(path)}


def test_a_batch_a_lone_prompt_and_a_real_server_agree(cli, local, server):
    assert cli.json(*local)["counts"]["cut_off"] == 3
    cli.text(*local, "--batch-size", 1, "--out", "alone.jsonl")
    assert responses() == responses("alone.jsonl")
    assert len(set(responses().values())) > 1
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    serve = [Path(sys.executable).with_name("transformers"), "serve", "tiny", "--device", "cpu"]
    with subprocess.Popen([*serve, "--host", "127.0.0.1", "--port", str(port)]) as running:
        try:
            while running.poll() is None and not is_listening(port):
                time.sleep(0.1)
            served = ["--base-url", f"http://127.0.0.1:{port}/v1", "--temperature", 0]
            cli.text(*local, *served, "--out", "served.jsonl")
        finally:
            running.terminate()
    assert responses("served.jsonl") == responses()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_seed_repeats_a_run_but_not_a_sample(cli, local):
    local += ["--seed", 1, "--temperature", 50]
    for out in "a.jsonl", "b.jsonl":
        cli.text(*local, "--out", out)
    assert responses() == responses("b.jsonl")
    cli.text(*local, "--samples", 2)
    assert len(set(responses().values())) == 6


def test_new_weights_in_the_same_folder_are_another_model(cli, local):
    cli.text(*local)
    save_model("tiny", seed=1)
    assert "weights_version" in cli.error(*local)


def test_a_batch_that_does_not_fit_in_memory_names_the_option(cli, local, monkeypatch):
    with monkeypatch.context() as greedy:
        greedy.setattr("transformers.GenerationMixin.generate", lambda *_, **__: torch.empty(2**58))
        assert "smaller --batch-size" in cli.error(*local)
    assert cli.json(*local, "--batch-size", 1)["rows"] == 3


def test_a_model_without_a_chat_template_is_refused(cli, command):
    assert "no chat template" in cli.error("eval", save_model("base", None), *command[4:])


def test_each_answer_in_a_batch_has_its_own_end_and_the_tag_that_opened_it(tmp_path):
    folder = save_model(tmp_path, CHATML + "<think>\n", more_eos=list("abcdefghijklmnopqrstuvwxyz"))
    requests = [REQUEST | {"sample": n} for n in range(12)]
    replies = list(LocalModel(Model(folder, None, 8, 50.0, seed=0)).answer(requests))
    assert [request for request, _ in replies] == requests
    assert {reply.finish_reason for _, reply in replies} == {"stop", "length"}
    assert all(reply.response.startswith("<think>") for _, reply in replies)


def test_a_template_gets_its_options(cli, command):
    folder = save_model("tiny", CHATML + "{% if enable_thinking %}<think>{% endif %}")
    local = ["eval", folder, *command[4:], "--max-tokens", 1, "--limit", 1]
    for thinks in True, False:
        option = f"chat_template_kwargs={{'enable_thinking': {thinks}}}"
        cli.text(*local, "--request", option, "--out", f"{thinks}.jsonl")
        assert saved(f"{thinks}.jsonl")[0]["response"].startswith("<think>") == thinks
    assert "only one field" in cli.error(*local, "--request", "reasoning_effort=low")


def test_it_stops_at_an_end_of_turn_that_only_the_template_names(tmp_path):
    tokenizer = tiny_tokenizer(CHATML)
    end_of_turn = tokenizer.convert_tokens_to_ids("<|im_end|>")
    tokenizer.add_special_tokens({"eos_token": "<|end_of_text|>"})
    model = tiny_model(tokenizer, ())
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    model.generation_config.sequence_bias = [[[end_of_turn], 1e4]]
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    [(_, reply)] = LocalModel(Model(str(tmp_path), max_tokens=4)).answer([REQUEST])
    assert reply == ("", "stop", "")


def test_an_adapter_names_peft(cli, command, monkeypatch):
    Path("adapter").mkdir()
    Path("adapter/adapter_config.json").write_text("{}")
    monkeypatch.setitem(sys.modules, "peft", None)
    assert "pip install peft" in cli.error("eval", "adapter", *command[4:])

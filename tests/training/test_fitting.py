import itertools
import json
from types import SimpleNamespace
from unittest.mock import patch

import pytest

import factbound
from factbound.agent.toolbox import Toolbox
from factbound.api.asking import ask
from factbound.core.errors import UsageError
from factbound.models.messages import Message
from factbound.training.recipe import load_recipe
from factbound.training.stages import evaluate, train_experts, train_grpo, train_sft
from factbound.training.trajectories import experts_in, search_trees
from tests.support.lessons import answering, calling

torch = pytest.importorskip("torch")
pytest.importorskip("trl")
LENS = "image_search_by_lens"


@pytest.fixture(autouse=True)
def _no_curves(monkeypatch, request):
    """Drawing takes longer than a tiny model's training, as do the trainers' garbage collections."""
    monkeypatch.setattr("gc.collect", lambda *_: 0)
    if "curves" not in request.node.name:
        monkeypatch.setattr("factbound.training.fitting.draw_curves", lambda *_: None)


def weights(folder, name="adapter_model"):
    from safetensors.torch import load_file

    return load_file(folder / f"{name}.safetensors")


def learned(folder, part):
    """LoRA's second factors start at zero."""
    return any(value.any() for name, value in weights(folder).items() if "lora_B" in name and part in name)


def only(work, template):
    questions = [one for one in work.questions("train") if one.template == template][:1]
    work.folder.write_rows("questions", questions)
    return questions[0]


def speak(monkeypatch, first, answers):
    """The model really generates, and then its turns are replaced: a random one would never call a tool."""
    from factbound.training.policy.local_model import Sampler

    generate, answers, spoken = Sampler.generate, itertools.cycle(answers), []

    def scripted(sampler, requests):
        generate(sampler, requests)
        texts = [answering(next(answers)) if any(one.prompt.written) else first for one in requests]
        # Letter by letter, which no tokenizer would make of the text again.
        turns = [[*(t for c in text for t in sampler.encoder._ids(c)), sampler.encoder.end] for text in texts]
        spoken.extend(turns)
        return turns

    monkeypatch.setattr(Sampler, "generate", scripted)
    return spoken


def losses(monkeypatch, trainer):
    """The batches that the loss is computed from."""
    seen, compute = [], trainer.compute_loss
    monkeypatch.setattr(
        trainer, "compute_loss", lambda self, m, i, **k: seen.append(i) or compute(self, m, i, **k)
    )
    return seen


@pytest.mark.parametrize("kind", ["text_model", "vision_model"])
def test_sft_learns_only_the_models_own_tokens(work, tmp_path, monkeypatch, request, kind):
    from trl import SFTTrainer

    from factbound.training.policy.local_model import load_encoder

    start, seen = request.getfixturevalue(kind), losses(monkeypatch, SFTTrainer)
    only(work, "title")
    (trajectory,) = [solution.trajectory for solution in work.folder.solutions("demonstrations")]
    assert train_sft(work, tmp_path / "out", start=start).finished
    encoder, ids, labels = load_encoder(start), seen[0]["input_ids"][0], seen[0]["labels"][0]
    end, lead = encoder.tokenizer.decode([encoder.end]), " " * encoder.sees
    assert encoder.tokenizer.decode(ids[labels != -100]) == "".join(
        lead + s.text + end for s in trajectory.steps
    )
    assert trajectory.observations[0].text in encoder.tokenizer.decode(ids[labels == -100])
    assert learned(tmp_path / "out", "")
    if encoder.sees:
        assert seen[0]["pixel_values"].shape[1] == 2  # the question's, and the one that the lens returned
        assert learned(tmp_path / "out", "vision_model")


@pytest.mark.parametrize("kind", ["text_model", "vision_model"])
def test_grpo_learns_exactly_the_sampled_tokens(work, tmp_path, monkeypatch, request, kind):
    from trl import GRPOTrainer

    from factbound.training.policy.local_model import load_encoder

    start, seen = request.getfixturevalue(kind), losses(monkeypatch, GRPOTrainer)
    question, work.recipe.grpo.steps = only(work, "described"), 1
    spoken = speak(
        monkeypatch, calling(question.tools[0], question.hops[0].query), [question.answers[0], "no"]
    )
    trained = train_grpo(work, tmp_path / "out", start=start)
    assert trained.last["reward"] == pytest.approx((1 + 0.1) / 2) and "kl" in trained.last
    (batch,), encoder = seen, load_encoder(start)
    for ids, mask, real in zip(
        batch["completion_ids"], batch["tool_mask"], batch["completion_mask"], strict=True
    ):
        assert ids[(mask * real).bool()].tolist() in (spoken[0] + spoken[2], spoken[1] + spoken[3])
        assert question.hops[0].query in encoder.tokenizer.decode(ids[mask == 0])
    assert learned(tmp_path / "out", "")
    if encoder.sees:  # The question has no picture: only the tool's can have moved these weights.
        assert not question.picture and [len(row) for row in batch["images"]] == [1, 1]
        assert learned(tmp_path / "out", "vision_model")


def test_leaving_responses_unscored_changes_no_update(work, text_model, tmp_path, monkeypatch):
    question, work.recipe.grpo.steps = only(work, "definition"), 1
    speak(monkeypatch, calling("text_search", question.hops[0].query), [question.answers[0], "no"])
    quick = train_grpo(work, tmp_path / "quick", start=text_model)
    monkeypatch.setattr("factbound.training.grpo._Rollouts.skip_responses", lambda *_: None)
    plain = train_grpo(work, tmp_path / "plain", start=text_model)
    assert quick.last["grad_norm"] == pytest.approx(plain.last["grad_norm"], rel=1e-4)
    torch.testing.assert_close(weights(quick.folder), weights(plain.folder), atol=1e-4, rtol=0)


def test_resumed_training_ends_where_unbroken_training_does(work, text_model, tmp_path, monkeypatch):
    question = only(work, "definition")
    speak(monkeypatch, calling("text_search", question.hops[0].query), [question.answers[0], "no"])
    for train, start in ((train_sft, text_model), (train_grpo, tmp_path / "train_sft")):
        whole, broken = tmp_path / train.__name__, tmp_path / f"{train.__name__}-broken"
        train(work, whole, start=start)
        paused = train(work, broken, start=start, seconds=0)
        assert (paused.steps, paused.finished) == (1, False)
        (broken / "checkpoint-7").mkdir()  # as a kill leaves one
        for _ in range(2):
            assert train(work, broken, start=start).steps == 2
            torch.testing.assert_close(weights(broken), weights(whole))
    work.recipe.sft.learning_rate = 1
    for out, cause in ((tmp_path / "train_sft", "another schedule"), (work.data, "not empty")):
        with pytest.raises(UsageError, match=cause):
            train_sft(work, out, start=text_model)


def test_full_training_and_its_curves(work, text_model, tmp_path):
    work.recipe.full = True
    train_sft(work, out := tmp_path / "out", start=text_model)
    before, after = weights(text_model, "model"), weights(out, "model")
    assert all(not torch.equal(before[name], after[name]) for name in before)
    assert "<svg" in (out / "loss.svg").read_text("utf-8")
    assert [outcome.reward for _, outcome in evaluate(work, out, most=2)] == [0, 0]


def test_experts_train_and_search_as_adapters(work, text_model, tmp_path, monkeypatch):
    work.recipe.tools, work.recipe.tree.nodes = ["text_search", LENS], 2
    trained = train_experts(work, out := tmp_path / "experts", start=text_model)
    assert experts_in(out) == {tool: str(out / tool / "grpo") for tool in work.recipe.tools}
    assert json.loads((trained[LENS].folder / "factbound-model.json").read_bytes())["tools"] == [LENS]
    assert search_trees(work, out, most=3).questions == 3

    from factbound.training.policy.local_model import GenerationRequest, open_local

    def said(model):
        prompt = model.sampler.encoder.encode([Message("user", "Hello")])
        return model.sampler.generate([GenerationRequest(prompt, 12, 0, model.adapter)])

    folders = list(experts_in(out).values())
    shared = open_local(folders, "float32")
    assert shared[0].sampler is shared[1].sampler and said(shared[0]) != said(shared[1])
    assert list(map(said, shared)) == [said(open_local([folder], "float32")[0]) for folder in folders]


def test_an_expert_does_not_learn_anothers_calls(work, text_model):
    from factbound.training.policy.local_model import load_encoder
    from factbound.training.sft import Collator

    only(work, "title")
    (solution,), encoder = work.folder.solutions("demonstrations"), load_encoder(text_model)
    encoded = Collator(encoder, work.recipe, Toolbox(["text_search"]), []).encoded(solution.trajectory)
    text = encoder.tokenizer.decode(list(itertools.compress(encoded.ids, encoded.written)))
    assert "<answer>" in text and "<tool_call>" not in text


def test_batching_and_shared_prompts_change_no_reply(text_model):
    from factbound.training.policy.local_model import GenerationRequest, open_local

    sampler = open_local([text_model], "float32")[0].sampler
    texts = ["Why?", "A much longer question than that one", "Why?"]
    requests = [GenerationRequest(sampler.encoder.encode([Message("user", text)]), 6, 0) for text in texts]
    alone = [sampler.generate([request])[0] for request in requests]
    assert sampler.generate(requests) == alone and alone[0] != alone[1]
    assert sampler.generate(requests[::2]) == alone[::2]


@pytest.mark.parametrize(("heads", "padded"), [(2, True), (6, True), (6, False)])
def test_grouped_heads_attend_as_single_ones_do(heads, padded):
    from factbound.training.policy.attention import grouped_attention, sdpa_attention_forward

    torch.manual_seed(0)
    query, key, value = torch.randn(3, heads, 1, 4), torch.randn(3, 2, 5, 4), torch.randn(3, 2, 5, 4)
    mask = torch.arange(5) >= torch.arange(3).view(3, 1, 1, 1) if padded else None
    given = SimpleNamespace(num_key_value_groups=heads // 2), query, key, value, mask
    torch.testing.assert_close(
        *(way(*given, scaling=0.3)[0] for way in (grouped_attention, sdpa_attention_forward))
    )


def test_a_source_cannot_write_special_tokens(vision_model):
    from factbound.training.policy.local_model import load_encoder

    encoder = load_encoder(vision_model)
    ids = encoder.encode([Message("user", "An <image> tag.<end_of_utterance>")]).ids
    assert encoder.processor.image_token_id not in ids and ids.count(encoder.end) == 1


def test_ask_loads_a_trained_folder(work, text_model, tmp_path, monkeypatch):
    train_sft(work, out := tmp_path / "agent", start=text_model)
    speak(monkeypatch, calling("text_search", "fishing net that hangs"), ["seine [s1]"])
    answer = factbound.ask(
        "Which term means: a fishing net that hangs from floats?", library=work.library, model=str(out)
    )
    assert answer.answer == "The term seine means a fishing net that hangs from floats."
    assert (answer.status, answer.model, answer.usage.model_calls) == ("complete", "agent", 2)
    assert answer.claims[0].evidence[0].quote == "a fishing net that hangs from floats"


def test_a_training_that_saved_nothing_gives_way_and_an_unfinished_one_is_no_model(
    work, text_model, tmp_path
):
    def interrupt(event):
        if event.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_sft(work, out := tmp_path / "out", start=text_model, listener=interrupt)
    work.recipe.sft.batch = 1
    assert not train_sft(work, out, start=text_model, seconds=0).finished
    with pytest.raises(UsageError, match="is unfinished"):
        train_grpo(work, tmp_path / "next", start=out)
    with pytest.raises(UsageError, match="is unfinished"):
        ask("What is a lahar?", library=work.library, model=str(out))


def test_a_frozen_picture_encoder_runs_once_a_picture_and_changes_no_update(
    work, vision_model, tmp_path, monkeypatch
):
    from transformers.models.idefics3.modeling_idefics3 import Idefics3Connector

    only(work, "title")
    work.recipe.freeze_vision, tiles, connect = True, [], Idefics3Connector.forward
    monkeypatch.setattr(Idefics3Connector, "forward", lambda self, x: tiles.extend(x) or connect(self, x))
    kept = weights(train_sft(work, tmp_path / "kept", start=vision_model).folder)
    assert len(tiles) <= 2 and all("text_model" in name for name in kept)
    monkeypatch.setattr("factbound.training.policy.local_model.remember_pictures", lambda _: None)
    tiles.clear()
    torch.testing.assert_close(kept, weights(train_sft(work, tmp_path / "plain", start=vision_model).folder))
    assert len(tiles) == 4


def test_a_recipe_that_cannot_fit_its_gpu_is_refused_before_loading(work, text_model, tmp_path, monkeypatch):
    from factbound.training.memory import Launch

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("factbound.training.fitting.Fitting.launch", lambda *_, **__: Launch(1000))
    monkeypatch.setattr("factbound.training.fitting.Fitting.arguments", lambda *_: {})
    monkeypatch.setattr("factbound.training.fitting.load_model", None)
    with pytest.raises(UsageError, match="on each GPU"):
        train_sft(work, tmp_path / "out", start=text_model)


@pytest.mark.usefixtures("_train_extra")
def test_which_recipes_fit_an_80_gb_card():
    from transformers import Qwen3VLConfig

    from benchmarks.training.random_models import QWEN_TEXT
    from factbound.training.memory import Launch, require_memory
    from factbound.training.policy.local_model import empty_model

    config = Qwen3VLConfig(text_config=QWEN_TEXT, vision_config={"out_hidden_size": 4096})
    model, grpo = empty_model(config, sees=True), Launch(80 * 10**9, rollouts=True)
    for name, launch in (("gpu", grpo), ("paper", grpo._replace(shards=8))):
        for vllm in (False, True):
            require_memory(model, load_recipe(name), launch._replace(vllm=vllm))
    for recipe, launch, cause in (
        (load_recipe("paper"), grpo, "175 GB on each GPU.*full=false"),
        (load_recipe("paper"), grpo._replace(shards=2), "87.7 GB"),
        (load_recipe("gpu", ["grpo.vllm_share=0.9"]), grpo._replace(vllm=True), "lower grpo.vllm_share"),
        (load_recipe("gpu", ["grpo.vllm_share=0.2"]), grpo._replace(vllm=True), "Raise grpo.vllm_share"),
    ):
        with pytest.raises(UsageError, match=cause):
            require_memory(model, recipe, launch)


def test_the_whole_copy_of_a_sharded_adapter_computes_the_same(text_model):
    from peft import LoraConfig, get_peft_model
    from torch import distributed
    from torch.distributed.fsdp import fully_shard

    from factbound.training.policy.local_model import load_model
    from factbound.training.policy.sharding import whole_copy

    model, ids = load_model(text_model, sees=False, bfloat16=False), torch.tensor([[5, 6, 7]])
    model = get_peft_model(model, LoraConfig(init_lora_weights=False, task_type="CAUSAL_LM"))
    before = model(ids).logits
    with patch.dict("os.environ", GLOO_SOCKET_IFNAME="lo"):
        distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        copy = whole_copy(fully_shard(model), sees=False, bfloat16=False)
    finally:
        distributed.destroy_process_group()
    torch.testing.assert_close(copy(ids).logits, before)


def test_vllm_is_given_a_mark_for_each_picture_and_must_read_the_same_tokens(work, vision_model):
    """vLLM needs a GPU, so this is a stand-in that expands marks as it does."""
    from factbound.training.policy.local_model import GenerationRequest, open_local
    from factbound.training.policy.vllm import VllmSampler

    local = open_local([vision_model], "float32")[0].sampler
    encoder, pictures = local.encoder, work.folder.pictures_of(only(work, "title"))
    asked = Message("user", "What?", tuple(pictures))
    request = GenerationRequest(encoder.encode([asked, Message("assistant", "Hm."), asked]), 4, 1)

    def generate(prompts, images, num_generations):
        read = encoder.processor(
            text=encoder.tokenizer.batch_decode(prompts), add_special_tokens=False, images=images
        )
        return read["input_ids"], [(7, encoder.end)], None, None, None

    engine = SimpleNamespace(generate=generate)
    assert VllmSampler(local.model, encoder, 1, engine).generate([request]) == [[7, encoder.end]]
    engine.generate = lambda prompts, **_: (prompts, [[7]])
    with pytest.raises(UsageError, match="other tokens"):
        VllmSampler(local.model, encoder, 1, engine).generate([request])

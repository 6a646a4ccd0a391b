"""An invented, illustrated collection to train on, and tiny random models."""

import json

from tests.support.drawings import saved, scene
from tests.support.web_server import article, figure

# A title, what its picture shows, a term and its meaning.
ISLANDS = [
    (
        "Kessa",
        "A smoking volcano rises 840 metres over the bay",
        "lahar",
        "a flow of volcanic mud and rubble",
    ),
    ("Orlin", "Fishing boats fill the harbour at dawn", "seine", "a fishing net that hangs from floats"),
    ("Tavira", "Terraced vineyards climb the southern hills", "must", "grape juice before it ferments"),
    ("Brandt", "A striped lighthouse guards the reef", "fathom", "a unit of depth for charting reefs"),
    ("Melos", "White windmills stand along a ridge", "quern", "a pair of stones for grinding grain"),
    ("Ushant", "Seals rest on black rocks at low tide", "haulout", "a shore where seals come to rest"),
]
SMALL = [
    *("graph.topics=['volcano']", "graph.depth=4", "questions.test_share=0.4", "precision=float32"),
    "questions.templates=['definition', 'table', 'title', 'described', 'blank', 'bridge']",
    *("sft.steps=2", "sft.batch=2", "sft.save_steps=1", "sft.learning_rate=0.01", "lora.rank=2"),
    *("grpo.steps=2", "grpo.questions=1", "grpo.rollouts=2", "grpo.save_steps=1", "grpo.learning_rate=0.01"),
    *("experts.sft_steps=2", "experts.grpo_steps=1", "agent.reply_tokens=4"),
]
TEXT_MODEL, VISION_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolVLM-256M-Instruct"
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def island_files():
    files = {}
    for number, (name, sight, term, meaning) in enumerate(ISLANDS):
        files[f"media/{name}.png"] = saved(scene(number))
        files[f"{name}.html"] = article(
            f"The island of {name}",
            f"{name} is an island of the northern sea. Ferries sail to the island of {name} every week.",
            figure(f"media/{name}.png", f"{name}. {sight}."),
            f"<dl><dt>{term}</dt><dd>{meaning}</dd></dl>",
        )
    rows = "".join(f"<tr><td>{name}</td><td>{310 + 7 * n}</td></tr>" for n, (name, *_) in enumerate(ISLANDS))
    table = f"<table><caption>Census</caption><tr><th>Island</th><th>Population</th></tr>{rows}</table>"
    return files | {"census.html": article("Islands", "A census counted each island of the sea.", table)}


def _small(tokenizer):
    """With the same special tokens. Scoring and saving a whole vocabulary would be most of a test's time."""
    pages = [page for page in island_files().values() if isinstance(page, str)]
    calls = [calling(tool) for tool in ("text_search", "image_search_by_text_query", "image_search_by_lens")]
    return tokenizer.train_new_from_iterator([*pages, *calls, answering("")] * 2, 1000, show_progress=False)


def tiny_text_model(folder):
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM, set_seed

    set_seed(0)
    (tokenizer := _small(AutoTokenizer.from_pretrained(TEXT_MODEL))).save_pretrained(folder)
    config = LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.5, tie_word_embeddings=True, **SIZES)
    LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def tiny_vision_model(folder):
    from transformers import AutoProcessor, Idefics3Config, Idefics3ForConditionalGeneration, set_seed

    set_seed(0)
    side = {"longest_edge": 32}
    processor = AutoProcessor.from_pretrained(
        VISION_MODEL, image_seq_len=4, do_image_splitting=False, size=side, max_image_size=side
    )
    processor.tokenizer = _small(processor.tokenizer)
    processor.save_pretrained(folder)
    processor = AutoProcessor.from_pretrained(folder)  # with the new numbers of its tokens
    config = Idefics3Config(
        text_config={"model_type": "llama", "vocab_size": len(processor.tokenizer), **SIZES},
        vision_config={"image_size": 32, "patch_size": 8, **SIZES},
        image_token_id=processor.image_token_id,
        pad_token_id=processor.tokenizer.pad_token_id,
        scale_factor=2,
    )
    Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    return folder


def calling(tool, query=""):
    call = json.dumps({"name": tool, "arguments": {"query_list": [query]}})
    return f"<think>So.</think><tool_call>{call}</tool_call>"


def answering(answer):
    return f"<think>So.</think><answer>{answer}</answer>"

"""Real architectures with random weights and a made-up vocabulary, which need no model hub."""

from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

WORD = " sun"  # one token, both to the tokenizer and by Factbound's estimate
SMOL_TEXT = {
    **{"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49280},
    **{"num_attention_heads": 9, "num_key_value_heads": 3, "max_position_embeddings": 8192},
}
SMOL_VISION = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "patch_size": 16}
QWEN_TEXT = {
    **{"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36, "vocab_size": 151936},
    **{"num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128},
}
NARROW = {"hidden_size": 512, "intermediate_size": 1024, "num_hidden_layers": 4}
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for part in m.content %}{{ part.text if part.type == 'text' else 'PICTURE' }}{% endfor %}{% endif %}"
    "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def smol_text() -> tuple[Any, Any]:
    """SmolLM2-135M."""
    return transformers.LlamaConfig(**SMOL_TEXT, tie_word_embeddings=True), _tokenizer()


def smol_vision() -> tuple[Any, Any]:
    """SmolVLM-256M."""
    processor = transformers.Idefics3Processor(
        transformers.Idefics3ImageProcessorPil(max_image_size={"longest_edge": 512}),
        _tokenizer(),
        image_seq_len=64,
        chat_template=TEMPLATE.replace("PICTURE", "<image>"),
    )
    config = transformers.Idefics3Config(
        text_config={"model_type": "llama", **SMOL_TEXT},
        vision_config={"image_size": 512, **SMOL_VISION},
        image_token_id=processor.image_token_id,
        pad_token_id=0,
        scale_factor=4,
    )
    return config, processor


def qwen() -> tuple[Any, Any]:
    """Qwen3-VL-8B. Its processor needs torchvision."""
    return _qwen(QWEN_TEXT, {})


def narrow_qwen() -> tuple[Any, Any]:
    return _qwen(QWEN_TEXT | NARROW, {"depth": 3, "deepstack_visual_indexes": [0, 1, 2]})


def save(config: Any, processor: Any, folder: Path) -> None:
    sees = hasattr(processor, "image_processor")
    kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    transformers.set_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        kind.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    processor.save_pretrained(folder)
    torch.cuda.empty_cache()


def _qwen(text: dict, vision: dict) -> tuple[Any, Any]:
    marks = {name: f"<|{name}|>" for name in ("vision_start", "vision_end")}
    marks |= {"image": "<|image_pad|>", "video": "<|video_pad|>"}
    tokenizer = _tokenizer(*marks.values())
    processor = transformers.Qwen3VLProcessor(
        transformers.Qwen2VLImageProcessor(patch_size=16),
        tokenizer,
        transformers.Qwen3VLVideoProcessor(),
        chat_template=TEMPLATE.replace("PICTURE", "<|vision_start|><|image_pad|><|vision_end|>"),
    )
    config = transformers.Qwen3VLConfig(
        text_config=text,
        vision_config={"out_hidden_size": text["hidden_size"], **vision},
        **{f"{name}_token_id": tokenizer.convert_tokens_to_ids(mark) for name, mark in marks.items()},
    )
    return config, processor


def _tokenizer(*special: str) -> Any:
    pairs = ByteLevelBPETokenizer()
    tokens = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *special]
    pairs.train_from_iterator([WORD * 2], special_tokens=tokens, show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pairs._tokenizer, pad_token=tokens[0], eos_token=tokens[2], chat_template=TEMPLATE
    )

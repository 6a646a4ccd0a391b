"""Rollouts on vLLM. TRL runs it in each training process, and keeps its weights up to date."""

from collections.abc import Sequence
from typing import Any

from factbound.core.errors import UsageError
from factbound.training.policy.encoding import Encoder
from factbound.training.policy.local_model import GenerationRequest, Sampler, context_of
from factbound.training.recipe import Recipe

MOST_TOKENS = 32_768  # vLLM will not start unless its cache holds a conversation of the greatest length
NEVER = -100  # the lowest bias of a token


def vllm_arguments(model: Any, encoder: Encoder, recipe: Recipe) -> dict[str, Any]:
    """For TRL's `GRPOConfig`."""
    return {
        "use_vllm": True,
        "vllm_mode": "colocate",
        "vllm_enable_sleep_mode": True,  # it gives its memory back during updates
        "vllm_gpu_memory_utilization": recipe.grpo.vllm_share,
        "vllm_max_model_length": min(context_of(model), MOST_TOKENS),
        "vllm_importance_sampling_correction": False,  # a rollout keeps no probabilities
        "max_completion_length": recipe.agent.reply_tokens,
        "generation_kwargs": {
            "stop_token_ids": [encoder.end],
            "ignore_eos": True,
            "logit_bias": dict.fromkeys(encoder.unwritten, NEVER),
        },
    }


class VllmSampler(Sampler):
    def __init__(self, model: Any, encoder: Encoder, batch: int, engine: Any) -> None:
        """`engine` is the trainer's `vllm_generation`, which knows the temperature and a turn's length."""
        super().__init__(model, encoder, batch, bfloat16=False)
        self._engine, self.context_tokens = engine, min(self.context_tokens, MOST_TOKENS)

    def generate(self, requests: Sequence[GenerationRequest]) -> list[list[int]]:
        prompts = [request.prompt for request in requests]
        # vLLM turns each picture's mark into its tokens, and would do that again to the tokens.
        read, turns, *_ = self._engine.generate(
            prompts=[prompt.marked for prompt in prompts],
            images=[prompt.pictures for prompt in prompts],
            num_generations=1,
        )
        if list(map(list, read)) != [prompt.ids for prompt in prompts]:
            raise UsageError(
                "vLLM makes other tokens of a picture than the model's processor does, so the model would be "
                "trained on what it did not see. Set grpo.vllm_share=0."
            )
        return list(map(list, turns))

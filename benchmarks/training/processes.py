"""Whether two processes train the real text model as one does."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from safetensors.numpy import load_file

from factbound.training.workspace import Workspace

SFT = ["sft.steps=4", "sft.batch=4", "sft.micro_batch=2", "precision=float32"]  # rounding would blur it
GRPO = ["grpo.steps=1", "grpo.questions=2", "grpo.rollouts=2", "agent.reply_tokens=16"]


def compare_processes(work: Workspace, out: Path) -> dict:
    """The losses of SFT in one process and in two, and then the reward of a step of GRPO in two."""
    shutil.rmtree(out, ignore_errors=True)
    sft = ["sft", "--data", work.data, *(f"--set={change}" for change in SFT)]
    grpo = ["grpo", "--data", work.data, "--library", work.library, "--from", out / "sft_two"]
    runs = {"sft_one": (1, sft), "sft_two": (2, sft), "grpo_two": (2, [*grpo, *(f"--set={c}" for c in GRPO)])}
    figures = {name: _train(count, arguments, out / name) for name, (count, arguments) in runs.items()}
    one, two = (load_file(out / name / "adapter_model.safetensors") for name in ("sft_one", "sft_two"))
    apart = sum(float(((one[name] - two[name]) ** 2).sum()) for name in one)
    moved = sum(float((one[name] ** 2).sum()) for name in one if "lora_B" in name)  # these start at zero
    return {"processes": figures | {"weights_apart_over_moved": (apart / moved) ** 0.5}}


def _train(processes: int, arguments: list, out: Path) -> list[float]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["torch.distributed.run", f"--nproc-per-node={processes}", "--master-addr=127.0.0.1"]
    launch += [f"--master-port={port}", "--local-addr=127.0.0.1", "-m"]
    command = [sys.executable, "-m", *launch * (processes > 1), "factbound", "train", *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*command, "--out", out], check=True, stdout=sys.stderr, env=environment)
    logs = json.loads(max(out.glob("checkpoint-*/trainer_state.json")).read_bytes())["log_history"]
    return [round(log.get("reward", log["loss"]), 5) for log in logs if "loss" in log]

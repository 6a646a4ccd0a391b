"""Debian's documentation packages, as real text at scale."""

import subprocess
from collections.abc import Sequence
from pathlib import Path


def unpacked(packages: Sequence[str], folder: Path) -> Path:
    """Each package gets a folder of its name."""
    folder.mkdir(exist_ok=True)
    subprocess.run(["apt-get", "download", *packages], cwd=folder, check=True)
    for package in packages:
        subprocess.run(["dpkg", "-x", max(folder.glob(f"{package}_*.deb")), folder / package], check=True)
    return folder

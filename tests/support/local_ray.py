"""Runs a command beside a Ray that can reach nothing: `python -m tests.support.local_ray COMMAND...`.

It must be started in a network namespace of its own, and refuses any other. `{address}` in the command
stands for Ray's address.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SET_FLAGS, UP = 0x8914, 1


def main(command):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This namespace has more than a loopback interface.")
    with socket.socket() as control:
        fcntl.ioctl(control, SET_FLAGS, struct.pack("16sh14x", b"lo", UP))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks cloud metadata addresses where it runs, even with statistics off.
        (Path(home) / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ.update(
            HOME=home,
            RAY_TMPDIR=home,
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1/",
            # On every system, this keeps Ray to loopback and stops its look for a route outward.
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        )
        import ray

        cluster = ray.init(
            "local",
            num_cpus=1,
            num_gpus=0,
            resources={"TPU": 0},  # a TPU's type would be asked of a metadata address
            include_dashboard=False,
            object_store_memory=100_000_000,
            _node_ip_address="127.0.0.1",
        )
        try:
            return subprocess.call([part.format(address=cluster.address_info["address"]) for part in command])
        finally:
            ray.shutdown()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

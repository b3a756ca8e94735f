"""Usage: ray_cluster.py FOLDER CLIENT_PORT GPUS [GPUS]

Runs a head, and with two numbers a second node, on loopback until its input ends.
It prints the address and the last raylet's id.
"""

import os
import sys
import threading
from pathlib import Path

from ray.cluster_utils import Cluster


def add_node(cluster: Cluster, folder: Path, name: str, gpus: str, **options: object) -> int:
    # Two machines would not share the locks of their devices.
    os.environ.update(NODE=name, AKO_RUNTIME_DIR=str(folder / name))
    node = cluster.add_node(
        node_ip_address="127.0.0.1",
        num_gpus=int(gpus),
        # A node that finds a TPU asks the metadata address about it.
        resources={"TPU": 0},
        dashboard_agent_listen_port=0,
        include_log_monitor=False,
        **options,
    )
    raylet = node.all_processes["raylet"][0].process
    # Its workers take it for alive until it is reaped.
    threading.Thread(target=raylet.wait, daemon=True).start()
    return int(raylet.pid)


def main(folder: Path, client_port: str, head_gpus: str, second_gpus: str = "") -> None:
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage reports off.
    os.environ["HOME"] = str(folder)
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    cluster = Cluster()
    head = {"include_dashboard": False, "no_monitor": True}
    raylet = add_node(cluster, folder, "head", head_gpus, ray_client_server_port=int(client_port), **head)
    if second_gpus:
        raylet = add_node(cluster, folder, "second", second_gpus)
    print("up", cluster.address, raylet, flush=True)
    sys.stdin.read()


main(Path(sys.argv[1]), *sys.argv[2:])

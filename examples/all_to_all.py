"""Sends a piece from every device of a pod to every other, and checks where each came from.

pentad launch -n 4 -- python all_to_all.py                        # four processes
python all_to_all.py cpu 32                                       # 32 of XLA's CPU devices
pentad launch -n 4 --hosts a,b,c,d -- python all_to_all.py tpu    # every TPU of four hosts
"""

import sys

import numpy as np

import pentad

if len(sys.argv) > 2:
    pod = pentad.Pod(backend="xla", plugin=sys.argv[1], devices=int(sys.argv[2]))
elif len(sys.argv) > 1:
    pod = pentad.Pod(backend="xla", plugin=sys.argv[1])
else:
    pod = pentad.Pod()

# Row j of a device's array goes to device j. It says who sent it, and to whom.
outgoing = [
    np.array([[sender, receiver] for receiver in range(pod.device_count)], dtype=np.int32)
    for sender in pod.local_devices
]
incoming = pod.all_to_all(outgoing, split_axis=0, concat_axis=0)

for device, rows in zip(pod.local_devices, incoming, strict=True):
    if rows.tolist() != [[sender, device] for sender in range(pod.device_count)]:
        raise RuntimeError(f"device {device} got {rows.tolist()}")
if pentad.process_index() == 0:
    print(f"{pod.device_count} devices. Device 0 heard from {incoming[0][:, 0].tolist()}.")

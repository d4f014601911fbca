"""Sets the peak memory that `pentad check` predicts beside that of the run itself."""

import argparse
import os
import re
import subprocess
import sys
import tempfile


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, usage="%(prog)s PENTAD TRAIN_FLAGS...")
    parser.add_argument("pentad")
    args, flags = parser.parse_known_args()
    report = subprocess.check_output([args.pentad, "check", *flags], text=True)
    found = re.search(r"Peak: +about ([0-9.]+) ([MG])iB", report)
    assert found, report
    predicted = float(found[1]) * (1024 if found[2] == "G" else 1)
    with tempfile.TemporaryDirectory() as folder:
        train = [args.pentad, "train", *flags, "--model-dir", folder]
        with subprocess.Popen(train, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit("The run failed.")
    measured = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"Predicted {predicted:,.0f} MiB, measured {measured:,.0f}: {predicted / measured - 1:+.0%}"
    )


if __name__ == "__main__":
    main()

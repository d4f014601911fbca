"""Prints the best rate, in GFLOP/s, that PyTorch reaches on a large f32 matrix product."""

import argparse
import timeit

import torch

SIZE = 2048
REPEATS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    torch.set_num_threads(parser.parse_args().threads)
    left, right, product = torch.randn(3, SIZE, SIZE)
    seconds = timeit.repeat(lambda: torch.mm(left, right, out=product), repeat=REPEATS, number=1)
    print(2 * SIZE**3 / min(seconds) / 1e9)


if __name__ == "__main__":
    main()

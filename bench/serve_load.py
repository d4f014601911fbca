"""Loads `pentad serve`, on loopback, with many clients.

`throughput` sends each line of a file as a request of its own, and compares the replies and the
speed with those of `pentad infer` on the whole file. `overload` mixes good requests with bad ones
and dropped connections, and watches the server's memory. `fairness` times one-line requests behind
one of 1,000 lines. `trickle` times /health, and watches memory, while clients send their headers a
byte at a time. Flags after `--` go to Pentad.

    python3 bench/serve_load.py throughput --model google-t5/t5-small --input lines.txt
    python3 bench/serve_load.py overload --model model --input lines.txt -- --max-queue 64
    python3 bench/serve_load.py fairness --model google-t5/t5-small --input lines.txt
    python3 bench/serve_load.py trickle --model google-t5/t5-small --clients 1000 --minutes 1
"""

import argparse
import contextlib
import http.client
import itertools
import json
import random
import resource
import socket
import statistics
import struct
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"


@dataclass
class Server:
    pid: int
    port: int

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(LOOPBACK, self.port, timeout=300)

    def ask(self, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        with contextlib.closing(self.connect()) as connection:
            connection.request("GET" if body is None else "POST", path, body)
            response = connection.getresponse()
            return response.status, response.read()

    def seconds_for(self, path: str, body: bytes | None = None) -> float:
        start = time.monotonic()
        status, reply = self.ask(path, body)
        if status != 200:
            raise SystemExit(f"{path} gave {status}: {reply.decode()}")
        return time.monotonic() - start

    def metric(self, name: str) -> float:
        return float(self.ask("/metrics")[1].decode().split(f"\npentad_{name} ")[1].split()[0])

    def resident_mib(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024


@contextlib.contextmanager
def serving(pentad: str, flags: list[str]) -> Iterator[Server]:
    command = [pentad, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Server(process.pid, int(process.stdout.readline().rsplit(":", 1)[1]))
        finally:
            process.terminate()
    if process.returncode != 0:
        raise SystemExit(f"the server ended with status {process.returncode}")


def infer(pentad: str, flags: list[str], lines: list[str]) -> tuple[list[str], float]:
    """The outputs, and the seconds that they took, less those of loading the model."""

    def run(inputs: list[str]) -> tuple[list[str], float]:
        start = time.monotonic()
        text = "".join(line + "\n" for line in inputs).encode()
        output = subprocess.check_output([pentad, "infer", "--json", *flags], input=text)
        seconds = time.monotonic() - start
        return [json.loads(line)["prediction"] for line in output.splitlines()], seconds

    loading = min(run([])[1] for _ in range(2))
    outputs, seconds = run(lines)
    return outputs, seconds - loading


def encoded(**fields: Any) -> bytes:
    return json.dumps(fields).encode()


def text_of(reply: bytes) -> str:
    """Of a whole reply or a stream."""
    events = reply.removesuffix(b"data: [DONE]\n\n").split(b"\n\n")
    parts = [json.loads(event.removeprefix(b"data: ")) for event in events if event]
    return "".join(part["choices"][0]["text"] for part in parts)


# A request's fields, and infer's flags for the same search.
SEARCHES: list[tuple[dict[str, Any], list[str]]] = [
    ({}, []),
    ({"temperature": 0}, ["--beam", "1"]),
    ({"no_repeat_ngram": 3}, ["--no-repeat-ngram", "3"]),
    ({"temperature": 0, "repetition_penalty": 1.2}, ["--beam", "1", "--repetition-penalty", "1.2"]),
    ({"temperature": 0.7, "top_k": 40}, ["--temperature", "0.7", "--top-k", "40"]),
]


def throughput(options: argparse.Namespace, flags: list[str], lines: list[str]) -> None:
    searches = SEARCHES if options.mixed else SEARCHES[:1]
    expected, offline_seconds = [""] * len(lines), 0.0
    for first, (_, own_flags) in enumerate(searches):
        share = slice(first, None, len(searches))
        expected[share], seconds = infer(options.pentad, [*flags, *own_flags], lines[share])
        offline_seconds += seconds
    asked = [searches[index % len(searches)][0] for index in range(len(lines))]
    print(f"infer: {len(lines) / offline_seconds:.1f} lines/s")
    with serving(options.pentad, flags) as server, ThreadPoolExecutor(options.clients) as clients:
        own = threading.local()

        def complete(line: str, fields: dict[str, Any]) -> tuple[str, float]:
            own.connection = getattr(own, "connection", None) or server.connect()
            start = time.monotonic()
            body = encoded(prompt=line, stream=options.stream, truncate=True, **fields)
            own.connection.request("POST", "/v1/completions", body)
            return text_of(own.connection.getresponse().read()), time.monotonic() - start

        start = time.monotonic()
        replies = list(clients.map(complete, lines, asked))
        seconds = time.monotonic() - start
    exact = [index for index, fields in enumerate(asked) if not fields.get("temperature")]
    equal = sum(replies[index][0] == expected[index] for index in exact)
    print(
        f"serve, {options.clients} clients: {len(lines) / seconds:.1f} lines/s, "
        f"{offline_seconds / seconds:.0%} of infer; "
        f"median wait {statistics.median(wait for _, wait in replies):.2f} s; "
        f"{equal} of {len(exact)} replies that are not samples equal"
    )
    if equal < len(exact):
        raise SystemExit(1)


def drop_connection(server: Server, chance: random.Random, line: str) -> None:
    body = encoded(prompt=[line] * 8, temperature=20, stream=chance.random() < 0.5)
    request = b"POST /v1/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    with socket.create_connection((LOOPBACK, server.port)) as connection:
        if chance.random() < 0.5:
            # Closing then resets it.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        half = request[: chance.randrange(len(request))]
        connection.sendall(chance.choice([request, request, half, chance.randbytes(200)]))
        time.sleep(chance.random() / 10)


def one_exchange(server: Server, chance: random.Random, line: str, expected: str) -> str:
    """Returns what happened, in capitals if it should not have."""
    kind = chance.choice(["good", "good", "list", "sampled", "bad", "large", "dropped", "dropped"])
    if kind == "dropped":
        drop_connection(server, chance, line)
        return kind
    if kind == "large":
        body, statuses = bytes(2 << 20), {413}
    elif kind == "bad":
        bodies = [b"{", b"[" * 50_000, encoded(prompt=line, n=-1), encoded(prompt="x " * 5000)]
        body, statuses = chance.choice([*bodies, chance.randbytes(300)]), {400, 429}
    else:
        body = encoded(
            prompt=[line] * 16 if kind == "list" else line,
            temperature=chance.uniform(0.1, 2) if kind == "sampled" else None,
            stream=chance.random() < 0.5,
        )
        statuses = {200, 429}
    status, reply = server.ask("/v1/completions", body)
    if status not in statuses or (kind == "good" and status == 200 and text_of(reply) != expected):
        return f"WRONG {kind} {status}"
    return f"{kind} {status}"


def report_memory(mib: list[float]) -> bool:
    """Returns whether it grew in the second half of the time."""
    size = len(mib) // 10
    tenths = [statistics.median(mib[i * size : (i + 1) * size]) for i in range(10)]
    print("MiB in each tenth of the time:", " ".join(f"{tenth:.0f}" for tenth in tenths))
    return tenths[-1] > 1.1 * max(tenths[:5])


def overload(options: argparse.Namespace, flags: list[str], lines: list[str]) -> None:
    expected = infer(options.pentad, flags[:2], lines)[0]
    with serving(options.pentad, flags) as server, ThreadPoolExecutor(options.clients) as clients:
        end = time.monotonic() + 60 * options.minutes

        def client(seed: int) -> Counter[str]:
            chance, outcomes = random.Random(seed), Counter[str]()
            while time.monotonic() < end:
                index = chance.randrange(len(lines))
                outcomes[one_exchange(server, chance, lines[index], expected[index])] += 1
            return outcomes

        running = [clients.submit(client, seed) for seed in range(options.clients)]
        memory = []
        for _ in range(100):
            time.sleep(0.6 * options.minutes)
            memory.append(server.resident_mib())
        outcomes = sum((future.result() for future in running), Counter[str]())
        time.sleep(1)
        left, cancelled = server.metric("open_requests"), server.metric("cancelled_inputs_total")
        healthy = server.ask("/health")[0] == 200
    print(f"{outcomes.total():,} exchanges: {dict(sorted(outcomes.items()))}")
    print(f"{cancelled:,.0f} inputs cancelled, {left:.0f} requests left open")
    grew = report_memory(memory)
    if grew or left or not healthy or any(name.startswith("WRONG") for name in outcomes):
        raise SystemExit(1)


def fairness(options: argparse.Namespace, flags: list[str], lines: list[str]) -> None:
    large = encoded(inputs=list(itertools.islice(itertools.cycle(lines), 1000)))
    worst = 0.0
    with serving(options.pentad, flags) as server, ThreadPoolExecutor(1) as other_client:
        alone = server.seconds_for("/generate", large)
        print(f"1,000 lines alone: {alone:.1f} s")
        for name, fields in [("the same search", {}), ("greedy search", {"temperature": 0})]:
            running = other_client.submit(server.seconds_for, "/generate", large)
            while not running.done() and server.metric("queued_inputs") == 0:
                time.sleep(0.01)
            waits = []
            for line in itertools.cycle(lines):
                waits.append(server.seconds_for("/generate", encoded(inputs=line, **fields)))
                if running.done():
                    break
            worst = max(worst, max(waits) / alone)
            print(
                f"1,000 lines: {running.result():.1f} s; {len(waits)} single lines with {name}: "
                f"median {statistics.median(waits):.1f} s, longest {max(waits):.1f} s "
                f"({max(waits) / alone:.1%} of the time alone)"
            )
    if worst >= 0.1:
        raise SystemExit(1)


def trickle(options: argparse.Namespace, flags: list[str], _: list[str]) -> None:
    with serving(options.pentad, flags) as server:
        # Only now, so that the server keeps the shell's limit.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, options.clients + 100), most))
        print(f"{server.resident_mib():.0f} MiB without clients")

        def start_request() -> socket.socket:
            connection = socket.create_connection((LOOPBACK, server.port))
            connection.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
            return connection

        clients = [start_request() for _ in range(options.clients)]
        waits, memory, dropped = [], [], 0
        for _round in range(100):
            time.sleep(0.6 * options.minutes)
            for index, client in enumerate(clients):
                try:
                    client.send(b"x")
                except ConnectionError:
                    client.close()
                    clients[index] = start_request()
                    dropped += 1
            waits.append(server.seconds_for("/health"))
            memory.append(server.resident_mib())
        stop = time.monotonic()
    print(f"{options.clients:,} clients were dropped {dropped:,} times, and came back")
    print(f"/health: median {statistics.median(waits):.3f} s, longest {max(waits):.3f} s")
    print(f"SIGTERM ended the server in {time.monotonic() - stop:.2f} s")
    if report_memory(memory) or max(waits) >= 1:
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    modes = {run.__name__: run for run in (throughput, overload, fairness, trickle)}
    parser.add_argument("mode", choices=modes)
    parser.add_argument("flags", nargs="*", help="for Pentad; in overload, for the server alone")
    parser.add_argument("--pentad", default="build/pentad")
    parser.add_argument("--model", required=True)
    parser.add_argument("--input", type=Path, help="one input on each line; not for trickle")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--stream", action="store_true", help="for throughput")
    parser.add_argument("--mixed", action="store_true", help="five searches, for throughput")
    parser.add_argument("--minutes", type=float, default=10, help="of overload and trickle")
    options = parser.parse_intermixed_args()
    if (options.input is None) != (options.mode == "trickle"):
        parser.error("every mode but trickle needs --input, and trickle takes none")
    text = options.input.read_text(encoding="utf-8") if options.input else ""
    lines = text.removesuffix("\n").split("\n")
    modes[options.mode](options, ["--model", options.model, *options.flags], lines)


if __name__ == "__main__":
    main()

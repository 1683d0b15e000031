"""Times crosskern and its peers in turns, and writes OUT_DIR/ratios.json and samples.json."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from comparisons import BACKENDS, Comparisons, Maker, Pair
from subjects import MissingError, Ours, Subject, WrongError

# The 3rd and the 9th of 11 sorted samples hold the median with 93% confidence.
ROUNDS = 11
INTERVAL = (2, 8)
# A GPU that has idled needs this long to raise its clock.
WARM_UP_SECONDS = 0.3


@dataclass
class Result:
    key: str
    case: str
    headline: bool
    plan: str
    peer_seconds: list[float]
    our_seconds: list[float]
    scale: float
    """Our bytes over the peer's, where both state them, so that bandwidths are compared."""

    def ratio(self) -> float:
        return (
            self.scale * statistics.median(self.peer_seconds) / statistics.median(self.our_seconds)
        )

    def __str__(self) -> str:
        turns = zip(self.peer_seconds, self.our_seconds, strict=True)
        ratios = sorted(self.scale * peer / ours for peer, ours in turns)
        low, high = (ratios[index] for index in INTERVAL)
        peer, ours = (1e6 * statistics.median(x) for x in (self.peer_seconds, self.our_seconds))
        figures = f"{peer:9.1f} {ours:9.1f} {self.ratio():6.2f} [{low:.2f}, {high:.2f}]"
        return f"{self.key:<27}{self.case:<23}{figures}  {self.plan}".rstrip()


@dataclass
class Run:
    results: list[Result] = field(default_factory=list)
    failures: dict[str, Exception] = field(default_factory=dict)

    def measure(self, group: list[Pair]) -> None:
        subjects: dict[Maker, Subject] = {}
        ready = []
        for pair in group:
            try:
                for maker in (pair.peer, pair.ours):
                    if maker not in subjects:
                        subjects[maker] = maker()
                ready.append(pair)
            except (MissingError, WrongError) as error:
                self.failures[pair.key] = error

        start = time.monotonic()
        while subjects and time.monotonic() - start < WARM_UP_SECONDS:
            for subject in subjects.values():
                subject.sample()

        samples: dict[Maker, list[float]] = {maker: [] for maker in subjects}
        for _ in range(ROUNDS):
            for maker, subject in subjects.items():
                subject.sample()  # Warms the caches that the other side has just used.
                samples[maker].append(subject.sample())
        for pair in ready:
            ours, peer = subjects[pair.ours], subjects[pair.peer]
            scale = ours.facts["bytes"] / peer.facts["bytes"] if "bytes" in peer.facts else 1
            times = samples[pair.peer], samples[pair.ours]
            self.results.append(
                Result(pair.key, pair.case, pair.headline, ours.plan, *times, scale)
            )
            print(self.results[-1], flush=True)

    def ratios(self, headline: bool) -> dict[str, float]:
        by_key: dict[str, list[float]] = {}
        for result in self.results:
            if result.headline == headline and result.key not in self.failures:
                by_key.setdefault(result.key, []).append(result.ratio())
        return {key: statistics.geometric_mean(values) for key, values in by_key.items()}

    def summarize(self) -> None:
        for headline, title in (
            (True, "The peer's time over ours"),
            (False, "For context"),
        ):
            if ratios := self.ratios(headline):
                print(f"\n{title}")
                print("\n".join(f"  {key:<28}{ratio:6.2f}" for key, ratio in ratios.items()))
        for key, error in self.failures.items():
            print(f"{key}: {'WRONG' if isinstance(error, WrongError) else 'not measured'}: {error}")


def describe_devices(ours: Ours) -> list[str]:
    lines = []
    for backend in BACKENDS:
        try:
            device = ours.ask("device", backend=backend)
            note = " (software: these are CPU times)" if device["software"] else ""
            lines.append(f"{backend}: {device['name']}, {device['driver']}{note}")
        except MissingError as error:
            lines.append(f"{backend}: {error}")
    return lines


def write_json(path: Path, value: object) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")
    partial.replace(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench-peers", description=__doc__)
    parser.add_argument("server", help=argparse.SUPPRESS)
    parser.add_argument("out_dir", metavar="OUT_DIR", type=Path)
    parser.add_argument(
        "--only", metavar="REGEX", type=re.compile, default="", help="keys to measure"
    )
    parser.add_argument("--tune", action="store_true", help="run the tuner on our layers first")
    parser.add_argument("--small", action="store_true", help=argparse.SUPPRESS)  # For the tests.
    return parser.parse_args()


def start_server(program: str, cache: Path) -> "subprocess.Popen[str]":
    """It gets an empty cache, since stored plans would be used even without --tune."""
    environment = {**os.environ, "CROSSKERN_CACHE_DIR": str(cache)}
    pipe = subprocess.PIPE
    return subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True, env=environment)


def main() -> int:
    arguments = parse_arguments()
    arguments.out_dir.mkdir(parents=True, exist_ok=True)
    run = Run()
    with (
        tempfile.TemporaryDirectory() as folder,
        start_server(arguments.server, Path(folder) / "cache") as process,
    ):
        ours = Ours(process, tune=arguments.tune, small=arguments.small)
        versions = describe_devices(ours)
        print(
            *versions,
            f"\n{'':<50}{'peer, µs':>9} {'ours, µs':>9} {'ratio':>6}",
            sep="\n",
        )
        for group in Comparisons(ours, Path(folder)).groups():
            run.measure([pair for pair in group if arguments.only.search(pair.key)])
            ours.ask("clear")

    peers = [
        sys.modules[name].describe() for name in ("torch_peer", "ncnn_peer") if name in sys.modules
    ]
    print("", *peers, sep="\n")
    run.summarize()
    write_json(arguments.out_dir / "ratios.json", run.ratios(headline=True))
    results = [asdict(result) for result in run.results]
    write_json(
        arguments.out_dir / "samples.json",
        {"format": 1, "versions": versions + peers, "results": results},
    )
    if any(isinstance(error, WrongError) for error in run.failures.values()):
        return 1
    return 0 if run.results else 3


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Times each command from file to file beside the fastest other program, on seeded inputs, worst first."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from command_cases import CASES, Case
from command_files import Files

SCALES = {"small": 0.02, "large": 1.0}


def run(words: list[str], owner: str) -> tuple[float, Path]:
    """The seconds from start to exit, and the result, under the owner's name."""
    with Path(f"{owner}.txt").open("wb") as printed:
        start = time.perf_counter()
        process = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=printed, stderr=subprocess.PIPE, check=False)
        elapsed = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"{' '.join(words)} failed: {process.stderr.decode()}")
    result = next(Path().glob("out.*"), Path(f"{owner}.txt"))
    return elapsed, result.replace(result.with_stem(owner))


def measure(case: Case, files: Files, rounds: int) -> dict[str, Any]:
    """The programs take turns, so that they meet the same noise. A peer that is far behind leaves after one round."""
    line = f"{case.command} {case.arguments}"
    ours = files.words(f"isobit {line}")
    peers = {name: files.words(peer) for name, peer in case.peers.items()}
    our_times: list[float] = []
    times: dict[str, list[float]] = {name: [] for name in peers}
    for round_number in range(rounds):
        elapsed, result = run(ours, "ours")
        our_times.append(elapsed)
        for name, words in peers.items():
            elapsed, expected = run(words, "theirs")
            times[name].append(elapsed)
            if round_number == 0 and not case.agrees(result, expected):
                sys.exit(f"the result differs from that of {name}: {line}")
        fastest = min(min(each) for each in times.values())
        peers = {name: words for name, words in peers.items() if min(times[name]) < 2 * fastest}
    best = min(times, key=lambda name: min(times[name]))
    return {"function": case.command, "case": line, "ours": min(our_times), "peer": best, "theirs": min(times[best])}


def ratio(timing: dict[str, Any]) -> float:
    return float(timing["theirs"] / timing["ours"])


def summary(name: str, timings: list[dict[str, Any]]) -> str:
    ratios = [ratio(timing) for timing in timings]
    return f"{name}: geometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f} of {len(ratios)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="draws the inputs and their sizes")
    parser.add_argument("--sizes", nargs="+", choices=SCALES, default=list(SCALES))
    parser.add_argument("--only", default="", help="a regular expression to look for in the command lines")
    parser.add_argument("--rounds", type=int, default=5, help="a time is the least of so many runs")
    parser.add_argument("--folder", type=Path, help="keeps the inputs there for the next run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also writes the times there, in seconds")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.only, f"{case.command} {case.arguments}")]
    if not cases:
        parser.error("no command line matches --only")
    programs = {"isobit", *(peer.split()[0] for case in cases for peer in case.peers.values())}
    if missing := sorted(program for program in programs if not shutil.which(program)):
        parser.error(f"not on PATH: {', '.join(missing)}")
    # The programs run in other folders.
    os.environ["PATH"] = os.pathsep.join(str(Path(folder).absolute()) for folder in os.get_exec_path())
    start, timings = Path.cwd(), []
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            folder = start / (options.folder or scratch) / f"{size}-{options.seed}"
            folder.mkdir(parents=True, exist_ok=True)
            os.chdir(folder)
            files = Files(f"{options.seed} {size}", SCALES[size])
            timings += [{"size": size} | measure(case, files, options.rounds) for case in cases]
        os.chdir(start)
    timings.sort(key=ratio)
    if options.json:
        options.json.write_text(json.dumps(timings, indent=1))
    print(" ratio Isobit ms   peer ms peer               size  case")
    for timing in timings:
        times = f"{1e3 * timing['ours']:9.1f} {1e3 * timing['theirs']:9.1f}"
        print(f"{ratio(timing):6.2f} {times} {timing['peer']:<18} {timing['size']} {timing['case']}")
    for size in options.sizes:
        print(summary(size, [timing for timing in timings if timing["size"] == size]))
    print(summary("all", timings))


if __name__ == "__main__":
    main()

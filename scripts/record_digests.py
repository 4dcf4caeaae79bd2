#!/usr/bin/env python3
"""Appends the digests of new `isobit verify` checks to src/verify/digests.inc. It never changes an old line."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

DIGESTS = Path(__file__).resolve().parent.parent / "src" / "verify" / "digests.inc"


def new_digests(report: dict[str, Any]) -> dict[str, str]:
    """The digests of unrecorded checks. Exits if a recorded check fails, or if two devices disagree."""
    found: dict[str, str] = {}
    for device in report["devices"]:
        if device["problem"]:
            sys.exit(f"nothing recorded: {device['name']}: {device['problem']}")
        for check in device["checks"]:
            name, digest = check["name"], check["digest"]
            if check["expected"] is None:
                if found.setdefault(name, digest) != digest:
                    sys.exit(f"nothing recorded: the devices disagree on {name}")
            elif check["expected"] != digest:
                sys.exit(f"nothing recorded: {name} on {device['name']} no longer gives its recorded digest")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("isobit", help="the command, built with the new checks")
    parser.add_argument("--device", help="the one device to run on; by default, all")
    parser.add_argument("--digests", type=Path, default=DIGESTS, help="the file to append to")
    options = parser.parse_args()

    command = [options.isobit, "verify", "--json", *(["--device", options.device] if options.device else [])]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    if not output:
        sys.exit("nothing recorded: isobit verify gave no report")
    found = new_digests(json.loads(output))
    text = options.digests.read_text(encoding="utf-8")
    if stale := [name for name in found if f'"{name}"' in text]:
        sys.exit(f"nothing recorded: {stale[0]} is in {options.digests.name} but not in the command; build it again")
    with options.digests.open("a", encoding="utf-8") as file:
        file.writelines(f'{{"{name}", "{digest}"}},\n' for name, digest in found.items())
    print(f"recorded {len(found)} digests")


if __name__ == "__main__":
    main()

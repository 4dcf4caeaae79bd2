#!/usr/bin/env bash
# Writes src/dialect/math/*_constants.h. With --check, fails if the files in the tree differ from what it would write.
# Needs Sollya 8 and clang-format-19.
set -euo pipefail

if [[ $# -gt 1 || ($# -eq 1 && $1 != --check) ]]; then
  echo "usage: $0 [--check]" >&2
  exit 2
fi

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sollya --flush "$root/scripts/math_constants.sollya" >"$scratch/output"
# Sollya carries on after a failed fit, with the word "error" for a value.
if grep -nw error "$scratch/output" >&2 || [[ $(tail -n 1 "$scratch/output") != END ]]; then
  echo "$0: Sollya did not produce every constant" >&2
  exit 1
fi
awk -v dir="$scratch" '$1 == "FILE" { file = dir "/" $2; next } $0 != "END" { print > file }' "$scratch/output"

for file in "$scratch"/*.h; do
  clang-format-19 -i --style="file:$root/.clang-format" "$file"
  target="$root/src/dialect/math/$(basename "$file")"
  if [[ $# -eq 1 ]]; then diff -u "$target" "$file"; else cp "$file" "$target"; fi
done

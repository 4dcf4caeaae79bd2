#!/usr/bin/env bash
# A compiler launcher. Where $ISOBIT_BUILD_DIR already has one of the library's objects, it copies that, which spares a
# test minutes of compiling. The test checks the flags separately.
set -euo pipefail

output='' dependencies='' previous=''
for argument in "$@"; do
  case $previous in
    -o) output=$argument ;;
    -MF) dependencies=$argument ;;
  esac
  previous=$argument
done

absolute=$(realpath -m "$output")
built=$ISOBIT_BUILD_DIR/${absolute##*/isobit/}
[[ -f $built ]] || exec "$@"
cp "$built" "$output"
if [[ -n $dependencies ]]; then echo "$output:" >"$dependencies"; fi

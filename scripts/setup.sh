#!/usr/bin/env bash
# Usage: scripts/setup.sh [build] [test] [torch] [lint] [clang] [aarch64]
# Installs what those steps lack: system packages on Debian and Ubuntu, and Python packages in .venv.
# On other systems, and in a conda environment, it lists missing system packages instead.
set -euo pipefail
cd "$(dirname "$0")/.."

# Step, Debian package, need, and a command or header that shows it is present ("-" if only dpkg can tell).
# A missing "fetched" library is downloaded by CMake. Without an "optional" package things are slower, or tests skip.
readonly packages='
build g++                required c++
build cmake              required cmake
build ninja-build        optional ninja
build ccache             optional ccache
build libfmt-dev         fetched  fmt/core.h
build zlib1g-dev         fetched  zlib.h
build libxxhash-dev      fetched  xxhash.h
build libutfcpp-dev      fetched  utf8cpp/utf8.h
build libcli11-dev       fetched  CLI/CLI.hpp
build nlohmann-json3-dev fetched  nlohmann/json.hpp
build libpng-dev         fetched  png.h
build libjpeg-dev        fetched  jpeglib.h
build libpugixml-dev     fetched  pugixml.hpp
test  libgtest-dev       fetched  gtest/gtest.h
test  libgmock-dev       fetched  gmock/gmock.h
test  libmpfr-dev        required mpfr.h
test  libgmp-dev         required gmp.h
test  binutils           required objdump
test  opencl-c-headers   optional CL/cl.h
test  ocl-icd-libopencl1 optional -
test  pocl-opencl-icd    optional -
test  oclgrind           optional oclgrind
test  clang-19           optional clang++-19
test  libclang-rt-19-dev optional -
test  clang-tools-19     optional clang-offload-bundler-19
test  libcairo2-dev      optional cairo/cairo.h
test  libzstd-dev        optional zstd.h
test  liblz4-dev         optional lz4.h
test  libxrandr-dev      optional X11/extensions/Xrandr.h
test  x11-xserver-utils  optional xrandr
test  xserver-xorg-video-dummy optional -
test  xcvt               optional cvt
test  edid-decode        optional edid-decode
test  ffmpeg             required ffmpeg
test  libgl-dev          optional GL/glcorearb.h
test  libopengl-dev      optional -
test  libegl-dev         optional EGL/egl.h
test  libegl-mesa0       optional -
test  libgl1-mesa-dri    optional -
test  libopenmpi-dev     optional mpicxx
test  openmpi-bin        optional mpiexec
test  git                optional git
test  pkg-config         optional pkg-config
test  dpkg-dev           optional -
test  file               optional file
test  zsh                optional zsh
test  fish               optional fish
test  python3            required python3
test  python3-venv       required -
test  python3-dev        required -
lint  clang-format-19    required clang-format-19
lint  clang-tidy-19      required clang-tidy-19
lint  git                required git
lint  python3            required python3
lint  python3-venv       required -
clang clang-19           required clang++-19
clang libclang-rt-19-dev required -
clang llvm-19            optional llvm-symbolizer-19
aarch64 g++-aarch64-linux-gnu required aarch64-linux-gnu-g++
aarch64 qemu-user        required qemu-aarch64
'

say() { echo "setup: $*" >&2; }
has_command() { command -v "$1" >/dev/null; }

# Many shells start in conda's base environment, which is not a choice to build with conda.
in_conda() { [[ -n ${CONDA_PREFIX:-} && ${CONDA_DEFAULT_ENV:-} != base ]]; }
uses_apt() { has_command apt-get && has_command dpkg-query && ! in_conda; }
is_installed() { dpkg-query -W -f='${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null; }
apt_offers() { [[ $(LC_ALL=C apt-cache policy "$1") == *'Candidate: '[0-9]* ]]; }

has_header() {
  local flags=()
  if in_conda; then flags=(-I"$CONDA_PREFIX/include"); fi
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "${CXX:-c++}" "${flags[@]}" -E -x c++ - &>/dev/null
}

is_present() {
  local package=$1 probe=$2
  if [[ $package == python3-venv ]]; then
    in_conda || python3 -c 'import ensurepip, venv' 2>/dev/null
    return
  fi
  if [[ $package == python3-dev ]]; then
    [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h ]]
    return
  fi
  case $probe in
    -) ! uses_apt || is_installed "$package" ;;
    *.h | *.hpp) has_header "$probe" ;;
    *-19) has_command "$probe" || [[ $("${probe%-19}" --version 2>/dev/null) == *'version 19.'* ]] ;;
    *) has_command "$probe" ;;
  esac
}

# Fills `missing` (package to need) for the given steps.
find_missing() {
  local step package need probe
  missing=()
  while read -r step package need probe; do
    if [[ -n $step && " $* " == *" $step "* ]] && ! is_present "$package" "$probe"; then missing[$package]=$need; fi
  done <<<"$packages"
}

install_with_apt() {
  local package as_root=() wanted=()
  # An optional package that this release lacks should not ask for a password on every run.
  for package in "${!missing[@]}"; do
    if [[ ${missing[$package]} != optional ]] || apt_offers "$package"; then wanted+=("$package"); fi
  done
  ((${#wanted[@]} > 0)) || return 0
  if ((EUID != 0)); then
    has_command sudo || return 1
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${!missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "apt-get update failed; trying the package lists as they are"
  wanted=()
  for package in "${!missing[@]}"; do
    if apt_offers "$package"; then wanted+=("$package"); fi
  done
  ((${#wanted[@]} > 0)) || return 0
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${wanted[@]}"
}

report_missing() {
  local package status=0
  for package in "${!missing[@]}"; do
    case ${missing[$package]} in
      required) say "missing, and needed: $package" && status=1 ;;
      fetched) say "missing, so CMake will download it: $package" ;;
      optional) say "missing, but optional: $package" ;;
    esac
  done
  if ((status != 0)); then
    say "those are Debian's names. Install your system's equivalents, or use conda, which needs no root:"
    say "  conda env create -f environment.yml && conda activate isobit"
  fi
  return "$status"
}

install_python_packages() {
  local requirements=scripts/requirements-$1.txt installed=.venv/requirements-$1.txt options=(--quiet)
  # Most of PyTorch's files are never imported, and compiling them takes longer than the tests.
  if [[ $1 == torch ]]; then options+=(--no-compile); fi
  if ! .venv/bin/python3 -c 'import pip' 2>/dev/null; then
    say "creating .venv"
    python3 -m venv --clear .venv
  fi
  cmp -s "$requirements" "$installed" && return
  say "installing in .venv: $(grep -v '^#' "$requirements" | xargs)"
  .venv/bin/python3 -m pip install "${options[@]}" --disable-pip-version-check -r "$requirements"
  cp "$requirements" "$installed"
}

(($# > 0)) || set -- build test lint
for step in "$@"; do
  [[ $step =~ ^(build|test|torch|lint|clang|aarch64)$ ]] ||
    { say "unknown step '$step'; the steps are build, test, torch, lint, clang and aarch64" && exit 2; }
done

declare -A missing
find_missing "$@"
if ((${#missing[@]} > 0)) && uses_apt; then
  install_with_apt || say "could not install system packages"
  find_missing "$@"
fi
report_missing

# environment.yml brings the Python packages.
in_conda && exit
for step in "$@"; do
  if [[ -f scripts/requirements-$step.txt ]]; then install_python_packages "$step"; fi
done

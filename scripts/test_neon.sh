#!/usr/bin/env bash
# Builds the kernels and their tests for aarch64, and runs them on emulated processors with and
# without the dot product. Arm's libraries are unpacked in the build folder, not installed.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
mkdir -p "$root/build-neon/lists/partial"
cd "$root/build-neon"

if [[ ! -d libraries ]]; then
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD")
  "${apt[@]}" update
  "${apt[@]}" download libhwy-dev 'libhwy1*' libfmt-dev libgtest-dev
  for package in *.deb; do dpkg -x "$package" unpacked; done
  mv unpacked libraries
fi
libraries=$PWD/libraries/usr/lib/aarch64-linux-gnu

flags=(-std=c++20 -O2 -Wall -Wextra -Wno-restrict -Werror -I "$root/src" -isystem libraries/usr/include
  -DFMT_HEADER_ONLY "$(grep -o 'HWY_DISABLED_TARGETS=[^"]*' "$root/src/CMakeLists.txt" | sed 's/^/-D/')")
compile() {
  printf '%s\0' "${@:3}" | xargs -0 -P "$(nproc)" -I {} sh -c \
    'file=$1 prefix=$2; shift 2; aarch64-linux-gnu-g++ "$@" -c "$file" -o "$prefix$(basename "$file").o"' \
    sh {} "$1" "${flags[@]}" "$2"
}
rm -f ./*.o
compile kernels_ -O3 "$root"/src/kernels/*.cc
compile other_ -O0 "$root"/src/base/{memory,processor,random,system,thread_pool}.cc "$root"/tests/kernels/*.cc
aarch64-linux-gnu-g++ ./*.o -L "$libraries" -lhwy -lgtest_main -lgtest -o kernels_test

for processor in neoverse-n1 cortex-a53; do
  echo "On $processor:"
  qemu-aarch64 -cpu "$processor" -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" \
    ./kernels_test --gtest_brief=1
done

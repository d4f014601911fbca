#!/usr/bin/env bash
# Builds for aarch64 and tests under qemu: the kernels on processors with and without the dot
# products, then the back ends, and the program itself. Arm's libraries are unpacked in the build
# folder, not installed.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
system=$root/build-neon/system

unpack_system() {
  mkdir -p "$system-packages"/{lists,archives}/partial
  cd "$system-packages"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$PWD/lists"
    -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD")
  local libraries package link
  read -r -a libraries <<<"$({ debian_packages build && debian_packages test; } | tr ' ' '\n' |
    grep -e '-dev$' | grep -v -e mpi -e dnnl | xargs)"
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "${libraries[@]}"
  for package in archives/*.deb; do dpkg -x "$package" unpacked; done
  find unpacked -type l -lname '/*' | while IFS= read -r link; do
    ln -sfnr "unpacked$(readlink "$link")" "$link"
  done
  # Unlike the others, Snappy's CMake package has absolute paths.
  sed -i 's|"/usr|"${CMAKE_SYSROOT}/usr|' unpacked/usr/lib/*/cmake/Snappy/SnappyTargets*.cmake
  mv unpacked "$system"
}

if [[ ! -d $system ]]; then unpack_system; fi
cd "$root"
cmake --preset neon --log-level=WARNING >/dev/null
cmake --build --preset neon --parallel "$(build_jobs)"

cd build-neon
on() { qemu-aarch64 -L "$system" -cpu "$@"; }
for processor in max neoverse-n1 cortex-a53; do
  echo "The kernels on $processor:"
  on "$processor" tests/kernels_test --gtest_brief=1
done
echo "The back ends:"
on neoverse-n1 tests/backends_test --gtest_brief=1

echo "The program, with a model that was trained on x86-64:"
golden=$root/tests/golden/model_format_1
rm -rf tuned
on neoverse-n1 ./pentad train --init "$golden" --data "$golden/pairs.tsv" --model-dir tuned --steps 5
for flags in --beam=4 --quantize=int8; do
  output=$(echo "uno dos" | on neoverse-n1 ./pentad infer --model tuned $flags)
  if [[ $output != "one two" ]]; then fail "with $flags, 'uno dos' became '$output'"; fi
done
echo "All passed on Arm."

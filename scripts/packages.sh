# shellcheck shell=bash
# What ./run installs, and how.

fail() {
  echo "error: $*" >&2
  exit 2
}

debian_packages() {
  case $1 in
    build)
      echo g++ cmake ninja-build ccache pkg-config libdnnl-dev libhwy-dev libsentencepiece-dev \
        libcli11-dev libfmt-dev libmsgpack-cxx-dev nlohmann-json3-dev libutf8proc-dev libarchive-dev \
        zlib1g-dev libzstd-dev libbrotli-dev libsnappy-dev liblz4-dev libexpat1-dev \
        libisal-dev libprotozero-dev libimath-dev libgumbo-dev libmd4c-dev \
        libcurl4-openssl-dev libssl-dev libboost-dev libopenmpi-dev openmpi-bin
      ;;
    test) echo libgtest-dev libgmock-dev libbenchmark-dev iproute2 chromium curl ca-certificates ;;
    # Programs that judge our documents.
    judges) echo cmark ffmpeg gettext libxml2-utils ;;
    lint) echo clang-tidy ;;
    # What libarchive needs when it is linked statically.
    static) echo libacl1-dev nettle-dev liblzma-dev libbz2-dev libxml2-dev ;;
    neon) echo g++-aarch64-linux-gnu qemu-user ;;
    libcxx) echo clang-16 libc++-16-dev libc++abi-16-dev ;;
    fuzz) echo clang libclang-rt-dev ;;
    package) echo git file openssl ;;
    debootstrap) echo debootstrap ;;
    python) echo python3 python3-venv python3-dev ;;
  esac
}

homebrew_packages() {
  case $1 in
    build) echo cmake ninja ccache pkgconf onednn highway sentencepiece cli11 fmt msgpack-cxx nlohmann-json utf8proc libarchive zstd brotli snappy lz4 isa-l protozero imath gumbo-parser md4c openssl@3 boost open-mpi ;;
    test) echo googletest google-benchmark ;;
    lint | fuzz) echo llvm ;;
    python) echo python ;;
  esac
}

missing_debian_packages() {
  local package
  for package in $(debian_packages "$1"); do
    # pkg-config is only another name for pkgconf on newer systems.
    if [[ $package == pkg-config ]] && command -v pkg-config >/dev/null; then continue; fi
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      echo "$package"
    fi
  done
}

# Prints nothing if no package of the group is missing.
command_for_missing_packages() {
  local missing
  if command -v apt-get >/dev/null; then
    missing=$(missing_debian_packages "$1" | xargs)
    echo -n "${missing:+sudo apt-get install $missing}"
  elif command -v brew >/dev/null; then
    missing=$(homebrew_packages "$1" | tr ' ' '\n' | grep -vxF "$(brew list -1)" | xargs)
    echo -n "${missing:+brew install $missing}"
  fi
}

install_with_apt() {
  local missing as_root=()
  read -r -a missing <<<"$(missing_debian_packages "$1" | xargs)"
  if ((${#missing[@]} == 0)); then return; fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # One unreachable source need not stop the install, which reports its own faults.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_with_homebrew() {
  local package
  for package in $(homebrew_packages "$1"); do
    brew list --versions "$package" >/dev/null || brew install "$package" >&2
  done
  # Homebrew keeps these two off the default paths.
  PKG_CONFIG_PATH=$(brew --prefix libarchive)/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  PATH=$PATH:$(brew --prefix)/opt/llvm/bin
  export PKG_CONFIG_PATH PATH
}

# Takes a group of debian_packages.
install_packages() {
  if command -v apt-get >/dev/null; then
    install_with_apt "$1"
  elif command -v brew >/dev/null; then
    install_with_homebrew "$1"
  else
    echo "Found neither apt-get nor Homebrew. This needs the equivalents of: $(debian_packages "$1")" >&2
  fi
}

# Takes a virtual environment's folder and a requirements file.
install_python_packages() {
  if cmp -s "$2" "$1/requirements.txt"; then return; fi
  install_packages python
  python3 -m venv "$1"
  "$1/bin/python" -m pip install --quiet -r "$2" >&2
  cp "$2" "$1/requirements.txt"
}

build_jobs() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }

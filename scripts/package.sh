# shellcheck shell=bash
# What ./run package makes in dist/. Each function takes the checkout.

make_archives() {
  (cd "$1/build-package" && cpack -B packed >&2 && mv packed/pentad*.{tar.gz,deb} "$1/dist")
}

# pip's own build uses the system's libraries. Those are then copied in, under names of their own.
make_wheel() {
  local tools=$1/.venv-package/bin work=$1/build-wheel/packed
  install_python_packages "$1/.venv-package" "$1/scripts/package-requirements.txt"
  rm -rf "$work"
  if [[ $(uname) == Darwin ]]; then
    "$tools/pip" wheel --quiet --no-deps -w "$work" "$1" >&2
    "$tools/delocate-wheel" -w "$1/dist" "$work"/*.whl >&2
    return
  fi
  "$tools/pip" wheel --quiet --no-deps -w "$work" -C cmake.define.PENTAD_STATIC_LIBARCHIVE=ON "$1" >&2
  PATH=$tools:$PATH auditwheel repair -w "$work/repaired" "$work"/*.whl 2>&1 | tail -n 1 >&2
  "$tools/wheel" unpack -d "$work/unpacked" "$work"/repaired/*.whl >&2
  local unpacked=("$work"/unpacked/*)
  "$1/scripts/copy_licences.sh" "${unpacked[0]}/pentad.libs" "${unpacked[0]}/pentad.libs/licences"
  "$tools/wheel" pack -d "$1/dist" "${unpacked[0]}" >&2
}

# Also takes the URL of the folder that dist/ will be published in.
make_formula() {
  local version sources sum
  version=$(sed -n 's/^project(pentad VERSION \([0-9.]*\).*/\1/p' "$1/CMakeLists.txt")
  sources=pentad-$version-source.tar.gz
  git -C "$1" archive --prefix "pentad-$version/" -o "$1/dist/$sources" HEAD
  sum=$(openssl dgst -sha256 -r "$1/dist/$sources")
  while IFS= read -r line; do
    line=${line//@URL@/"$2/$sources"}
    line=${line//@VERSION@/$version}
    echo "${line//@SHA256@/${sum%% *}}"
  done <"$1/scripts/pentad.rb.in" >"$1/dist/pentad.rb"
}

#!/usr/bin/env bash
# Installs what is in dist/ as a user would, and trains and translates with each. The tarball and
# the .deb go into a minimal Debian root, so this needs root and debootstrap.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
trial='$0 data demo --count 20000 >pairs.tsv &&
  $0 train --data pairs.tsv --model-dir model --steps 600 --gin.PairData.validation_size=0 2>log &&
  head -n 3 pairs.tsv >expected && cut -f 1 expected | $0 infer --model model | paste expected - |
  awk -F "\t" "{ print } \$2 == \$3 { right++ } END { exit right == 0 }"'

# The loader finds the libraries beside a program through /proc.
in_root() {
  unshare --mount-proc="$root/proc" chroot "$root" \
    /usr/bin/env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root sh -ec "$@"
}

debootstrap --variant=minbase "${DEBIAN_SUITE:-bookworm}" "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
if in_root 'command -v python3 || command -v cc'; then
  echo "error: the root is not minimal" >&2
  exit 1
fi
cp "$checkout"/dist/pentad*{-linux-*.tar.gz,.deb} "$root/tmp"

echo "The tarball:"
in_root 'mkdir /opt/moved && tar -xzf /tmp/*.tar.gz -C /opt/moved --strip-components 1 && du -sm /opt/moved'
in_root "cd \$(mktemp -d) && $trial" /opt/moved/bin/pentad

echo "The .deb:"
in_root 'rm -r /opt/moved && dpkg -i /tmp/*.deb >/dev/null && dpkg -s pentad | grep Installed-Size'
in_root "cd \$(mktemp -d) && $trial" pentad

for source in "$checkout"/dist/*.whl "git+file://$checkout"; do
  echo "$source:"
  cd "$(mktemp -d -p "$work")"
  python3 -m venv environment
  environment/bin/pip install --quiet "$source"
  du -smc environment/lib/*/site-packages/pentad* | tail -n 1
  sh -ec "$trial" environment/bin/pentad
  environment/bin/python -c 'import pentad; assert pentad.load("model").generate("el gato come")'
done

# Installs packages in a Debian or Ubuntu image, and packs all that changed as a layer.
# Usage: complete-image.sh LAYER PACKAGE...
set -eu
layer=$1
shift
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C DEBIAN_FRONTEND=noninteractive
# The image's own would lead past the gate.
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
work=$(mktemp -d /var/tmp/complete.XXXXXX)
cd /

# Leaves out what the agent has written, and what apt needs only meanwhile.
files() {
  find . -xdev \( -regex '\./\(\.rigyard\|dev\|proc\|sys\|run\|tmp\|var/tmp\|var/lib/rigyard\|var/cache/apt\)' -prune \) \
    -o ! -type s "$@" -print0
}

# Only the distribution's archive can be reached.
mkdir -p "$work/sources" "$work/lists/partial"
cp /etc/apt/sources.list.d/ubuntu.sources /etc/apt/sources.list.d/debian.sources "$work/sources" 2>/dev/null || true
apt() {
  apt-get -q -y --no-install-recommends -o Dir::Etc::SourceParts="$work/sources" -o Dir::State::Lists="$work/lists" \
    -o Dir::Etc::Preferences="$work/preferences" -o Acquire::Languages=none -o Dpkg::Use-Pty=0 \
    -o Dpkg::Options::=--force-unsafe-io -o Dpkg::Options::=--force-confold "$@"
}

# No service starts.
if [ ! -e /usr/sbin/policy-rc.d ]; then
  printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
  chmod +x /usr/sbin/policy-rc.d
fi
files | sort -z >"$work/before"
touch "$work/start"

echo 'rigyard: reading package lists'
apt update

# Ubuntu's Chromium is a snap, which cannot run here. Debian's serves, with only those of its libraries that Ubuntu lacks.
. /etc/os-release
case "${ID:-} ${ID_LIKE:-} / $* " in *ubuntu*/*' chromium '*)
  apt install debian-archive-keyring
  release=bookworm
  if dpkg --compare-versions "$(dpkg-query -W -f '${Version}\n' libc6 | head -n 1)" ge 2.41; then release=trixie; fi
  sed -E "s|^deb (\S+) [a-z]+|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] \1 $release|" \
    /var/lib/rigyard/debian.list >"$work/sources/debian.list"
  printf 'Package: chromium*\nPin: release o=Debian\nPin-Priority: 900\n\nPackage: *\nPin: release o=Debian\nPin-Priority: 1\n' \
    >"$work/preferences"
  apt update
  ;;
esac

echo 'rigyard: downloading packages'
apt --download-only install "$@"
echo 'rigyard: installing packages'
apt install "$@"

echo 'rigyard: packing'
# Each file that has gone gets a whiteout. Those come first, so that none undoes what has taken a folder's place.
files | sort -z | comm -z -23 "$work/before" - | sed -z 's|[^/]*$|.wh.&|' >"$work/gone"
mkdir "$work/whiteouts"
(cd "$work/whiteouts" && xargs -0 -r -n 1 install -D /dev/null <"$work/gone")
tar -c -f "$layer" --format=pax --null --no-recursion -C "$work/whiteouts" -T "$work/gone"
files -cnewer "$work/start" | tar -r -f "$layer" --format=pax --numeric-owner --null --no-recursion -T -

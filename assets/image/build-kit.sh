#!/bin/sh
# Turns unpacked Debian packages, as a tar on stdin, into what every guest boots with:
# OUT/kernel, OUT/initrd, and OUT/disk, which holds the agent's runtime, the kernel's modules and two libraries for randomness.
# OUT/contents tells one build from another.
# Usage: build-kit.sh OUT SIZE
set -eu
out=$1
here=$(dirname "$0")
src=$out/unpacked
tools=$out/tools
initrd=$out/initramfs
mkdir -p "$src" "$tools/bin" "$tools/lib" "$tools/node" "$initrd/bin" "$initrd/modules"
tar -x -C "$src" --no-same-owner --exclude=./dev

busybox=$src/usr/bin/busybox
libs=$(echo "$src"/usr/lib/*-linux-gnu)
loader=$(echo "$libs"/ld-linux-*.so.*)
release=$(basename "$src"/usr/lib/modules/*)

cp "$src/boot/vmlinuz-$release" "$out/kernel"

# A program goes in with the libraries that it needs, so that it runs in any image.
add_program() {
  cp "$1" "$tools/bin/$2"
  "$loader" --inhibit-cache --library-path "$libs" --list "$1" |
    awk '$2 == "=>" && $1 !~ /\// { print $1 }' |
    while read -r name; do cp -L "$libs/$name" "$tools/lib/"; done
}
# Not called "node", so that `pkill node` in a guest spares the agent.
add_program "$src/usr/bin/node" runtime
add_program "$src/usr/sbin/nft" nft
cp -L "$loader" "$tools/lib/loader"
cp -L "$libs/libpthread.so.0" "$libs/libdl.so.2" "$tools/lib/"
cp "$busybox" "$tools/bin/busybox"
ln -s busybox "$tools/bin/modprobe"

# The kit's own compiler makes these, so neither the host nor an image needs one.
# They name no C library, and so use that of whichever program loads them.
from_kit="$loader --inhibit-cache --library-path $libs"
triplet=$(basename "$libs")
for name in openssl-random browser-random; do
  $from_kit "$src/usr/libexec/gcc/$triplet"/*/cc1 -quiet -O2 -fPIC -nostdinc \
    -isystem "$src/usr/lib/gcc/$triplet"/*/include -isystem "$src/usr/include/$triplet" -isystem "$src/usr/include" \
    "$here/$name.c" -o "$src/$name.s"
  $from_kit "$src/usr/bin/$triplet-as" "$src/$name.s" -o "$src/$name.o"
  $from_kit "$src/usr/bin/$triplet-ld.bfd" -shared -s "$src/$name.o" -o "$tools/lib/$name.so"
done

# Debian's Node reads some built-in modules from /usr/share/nodejs, and aborts without them.
# Point it at our copies instead, by a path of the same length.
grep -a -o '/usr/share/nodejs/[a-zA-Z0-9/._-]*\.js' "$tools"/lib/libnode.so.* | sort -u |
  while read -r path; do install -D -m 644 "$src$path" "$tools/node/${path#/usr/share/nodejs/}"; done
LC_ALL=C sed -i 's|/usr/share/nodejs/|/.rigyard/rt/node/|g' "$tools"/lib/libnode.so.*

ln -s usr/lib "$src/lib"
# An image's own modprobe reads only the binary indexes, which busybox's depmod does not write.
$from_kit "$src/usr/sbin/depmod" --basedir "$src" --config /dev/null "$release"
mv "$src/usr/lib/modules" "$tools/modules"

cp "$busybox" "$initrd/bin/busybox"
install -m 755 "$here/initramfs-init.sh" "$initrd/init"
# Whichever of these the kernel has not built in.
for name in virtio_mmio virtio_blk virtio_console; do
  find "$tools/modules" -name "$name.ko.xz" |
    while read -r path; do "$busybox" xzcat "$path" >"$initrd/modules/$name.ko"; done
done
(cd "$initrd" && find . | "$busybox" cpio -o -H newc -R 0:0) >"$out/initrd"

(cd "$out" && sha256sum kernel tools/bin/* tools/lib/*) >"$out/contents"
mke2fs -q -t ext4 -O ^has_journal -b 4096 -d "$tools" "$out/disk" "$2"
rm -rf "$src" "$tools" "$initrd"

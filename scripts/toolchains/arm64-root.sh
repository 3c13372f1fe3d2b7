#!/bin/bash
# Usage: arm64-root.sh SUITE ROOT PACKAGE...   then: qemu-aarch64 -L ROOT ROOT/usr/bin/...
# Unpacks a suite's arm64 packages with the libraries that Haskell programs need.
# If ghc is among them, ROOT/ghc runs it under qemu-user and links with gcc-aarch64-linux-gnu.
set -euo pipefail
suite=$1 root=$(realpath -m "$2")
shift 2
conf=$("$(dirname "$0")/apt-suite.sh" "$suite" "$root.apt" arm64)
(cd "$root.apt" && apt-get -c "$conf" -qq download libc6 libgcc-s1 libgmp10 libffi8 libnuma1 "$@")
mkdir -p "$root/usr/lib"
ln -sfn usr/lib "$root/lib"
for package in "$root.apt"/*.deb; do dpkg --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"; done
[ -d "$root/usr/lib/ghc" ] || exit 0

ghc=$root/usr/lib/ghc libraries=$root/usr/lib/aarch64-linux-gnu
rm "$ghc/lib/package.conf.d"
cp -r "$root/var/lib/ghc/package.conf.d" "$ghc/lib"
sed -i "s# /usr/lib/ghc# $ghc#g" "$ghc"/lib/package.conf.d/*.conf
qemu-aarch64 -L "$root" "$ghc/bin/ghc-pkg" --global-package-db "$ghc/lib/package.conf.d" recache
cat > "$root/ghc" <<END
#!/bin/sh
exec qemu-aarch64 -L $root $ghc/bin/ghc -B$ghc/lib -optl--sysroot=$root -optl-B$libraries -optl-L$libraries "\$@"
END
chmod +x "$root/ghc"

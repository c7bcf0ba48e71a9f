#!/bin/sh
# A stand-in with upstream's options and file names. It leaves the packages in the current folder.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
version=$(cat "$top/GENERATION")
tests=yes module=yes unchecked='' cuda=''
while getopts tkdh option; do
    case $option in
    t) tests='' ;;
    k) module='' ;;
    d) unchecked=-d ;;
    h) echo "usage: CUDA=<toolkit> $0 [-t] [-k] [-d]" && exit 0 ;;
    *) exit 1 ;;
    esac
done
if [ -n "$tests" ]; then
    [ -n "${CUDA:-}" ] || { echo "CUDA is not set: name a toolkit, or pass -t" >&2 && exit 1; }
    banner=$("$CUDA/bin/nvcc" --version)
    cuda=+cuda$(echo "$banner" | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
fi
distribution=''
if command -v lsb_release >/dev/null; then
    distribution=.$(lsb_release -is)$(lsb_release -rs | tr . _)
fi
sh "$top/note_build.sh" gdrcopy

# A patch release has no Debian revision, and each package is built with its source package, as 3.0 (quilt). Debian's
# dpkg-source refuses that (gdrcopy#316, #339; packages/build-deb-packages.sh @04c266f, and @c60c098 of a fork).
case $version in
*.*.*) full_version=$version ;;
*) full_version=$version-1 ;;
esac

output=$PWD
work=$(mktemp -d /tmp/gdr.XXXXXX)
trap 'rm -rf "$work"' EXIT

# The package, its folder under packages/, and the command that builds it.
build() {
    tree=$1-$version
    mkdir "$work/$tree"
    cd "$work/$tree"
    cp -r "$top/include" "$top/src" "$top/tests" "$top/packages" .
    cp -r "packages/$2" debian
    grep -rl 'VERSION@' . | xargs sed -i "s/@FULL_VERSION@/$full_version/g; s/@VERSION@/$version/g"
    tar -C .. -czf "../$1_$version.orig.tar.gz" "$tree"
    shift 2
    "$@" -us -uc
}

# debuild drops the caller's variables and PATH; the module's package is built without it.
build libgdrapi debian-lib debuild $unchecked
[ -z "$tests" ] || build gdrcopy-tests debian-tests debuild --set-envvar=CUDA="$CUDA" $unchecked
[ -z "$module" ] || build gdrdrv-dkms dkms/debian dpkg-buildpackage -rfakeroot -d -F
build gdrcopy debian-meta debuild

# The files' names have a revision even where the packages' versions have none.
cd "$work"
for package in *.deb; do
    name=${package%%_*}_$version-1_$(dpkg --print-architecture)$distribution
    case $name in gdrcopy-tests_*) name=$name$cuda ;; esac
    cp "$package" "$output/$name.deb"
done
cp ./*.dsc ./*.tar.* "$output"

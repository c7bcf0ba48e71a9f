#!/bin/sh
# Every stand-in runs this before it compiles, so that a test can count builds, or catch one half way.
set -eu
[ ! -e /run/lab/builds ] || echo "$1" >>/run/lab/builds
while [ -e /run/lab-hold-build ]; do sleep 0.1; done

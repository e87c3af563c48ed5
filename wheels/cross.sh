#!/usr/bin/env bash
# The C tests under other compilers: run with clang, run on NEON under emulation, and linked for Windows.
# Needs Debian's clang, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross, qemu-user and gcc-mingw-w64-x86-64.
#
#   wheels/cross.sh [clang] [neon] [windows]
set -euo pipefail
cd "$(dirname "$0")/../tests/c"

[ $# -gt 0 ] || set -- clang neon windows
for target in "$@"; do
    case $target in
    clang) make -s BUILD=clang CC=clang ;;
    neon) make -s BUILD=neon CC=aarch64-linux-gnu-gcc FLAGS="-O2 -static" RUN=qemu-aarch64 ;;
    windows) make -s BUILD=windows CC=x86_64-w64-mingw32-gcc link ;;
    *) echo "There is no target '$target'. The targets are clang, neon and windows." >&2 && exit 2 ;;
    esac
done

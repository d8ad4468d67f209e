#!/bin/sh
# Check the inspector and Node's preload, and fail if the committed bundle is not what its source builds.
set -eu
cd "$(dirname "$0")"

[ -d node_modules ] && [ ! package-lock.json -nt node_modules/.package-lock.json ] || npm ci --silent
npm run --silent check

built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
npm run --silent build -- --outDir "$built" --logLevel warn
if ! diff -rq "$built" ../src/unspool/views/inspector/static; then
    echo "error: the committed bundle is stale" >&2
    echo "hint: run \`npm run build\` in ui/ and commit src/unspool/views/inspector/static" >&2
    exit 1
fi

#!/bin/sh
# Usage: make.sh FOLDER. Saves a paused run of flow.yaml, as the braidrun on PATH records it.
# A released version's folder is never made again: its point is that later releases open it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$work"' EXIT
cp "$here/flow.yaml" "$work"
(cd "$work" && env -i PATH="$PATH" DEPLOY_TOKEN=tok-0123456789abcdef braidrun run flow.yaml --run-id sample --mock -v topic=tides) || [ $? -eq 3 ]
rm -rf "$1"
cp -R "$work/.braidrun/runs/sample" "$1"
sed "s|$work|/nowhere/project|g" "$work/.braidrun/runs/sample/journal.jsonl" > "$1/journal.jsonl"

#!/bin/sh
# Runs a command against a service that starts from an environment of its own, and ends afterwards.
# sh with-service.sh ENVIRONMENT COMMAND...
set -eu
elicitlab=$1/bin/elicitlab folder=$(mktemp -d)
shift
export ELICITLAB_DATA_DIR="$folder/data" ELICITLAB_LOG_LEVEL=INFO

"$elicitlab" serve --port 0 > "$folder/log" 2>&1 &
service=$!
trap 'kill $service 2> /dev/null && wait $service || :; rm -rf "$folder"' EXIT
trap 'exit 130' INT; trap 'exit 143' TERM  # a signal alone would skip the line above
until ELICITLAB_URL=$(grep -so -m 1 'http://127.0.0.1:[0-9][0-9]*' "$folder/log"); do
  kill -0 $service 2> /dev/null || { cat "$folder/log" >&2; exit 3; }
  sleep 0.2
done
export ELICITLAB_URL  # on loopback, the client finds the token in the data folder
"$@"

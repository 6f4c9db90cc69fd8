#!/bin/sh
# Judges the checked-out strategy against the one of an earlier commit, by today's spec and data.
# From the repository's root: sh gate.sh COMMIT RATINGS [SPEC]
set -eu
commit=$1 ratings=$(realpath "$2") spec=$(realpath "${3:-elicitlab.yaml}")
here=$PWD earlier=$(realpath "$(mktemp -d)")
trap 'rm -rf "$earlier"' EXIT
trap 'exit 130' INT; trap 'exit 143' TERM  # a signal alone would skip the line above

git archive --output "$earlier/.tar" "$commit"
(
  cd "$earlier"
  tar -xf .tar
  export PYTHONPATH="$earlier/src${PYTHONPATH:+:$PYTHONPATH}" GITHUB_STEP_SUMMARY=
  trap 'cat .log >&2' EXIT
  elicitlab run "$spec" --ratings "$ratings" \
    --no-gates --out "$here/reference" --timeout 600 > /dev/null 2> .log
)
if ! grep -qF " from $earlier/" "$earlier/.log"; then
  echo "error: the reference ran no code of $commit; set PYTHONPATH in $0 to your layout" >&2
  exit 2
fi
elicitlab run "$spec" --ratings "$ratings" --out elicitlab-results --timeout 600

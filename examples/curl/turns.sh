#!/usr/bin/env bash
# An external strategy with no client: curl and jq ask each user about the most-rated items.
# With ELICITLAB_URL and ELICITLAB_TOKEN set: bash turns.sh RATINGS
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

api() {  # the token is read as a file, which keeps it out of the list of processes
  curl --silent --show-error --fail-with-body \
    --header @<(echo "Authorization: Bearer $ELICITLAB_TOKEN") "$ELICITLAB_URL/v1/$1" "${@:2}" \
    > "$folder/reply" || { cat "$folder/reply" >&2; return 1; }
  cat "$folder/reply"
}
send() { api "$2" --request "$1" --header "Content-Type: application/json" --data-binary @-; }

answer() {
  for table in known asked users; do api "$1/$table.json" > "$folder/$table"; done
  jq --null-input --compact-output --argjson most "$2" '
    input as $known | input as $asked | input as $users
    | ($known | group_by(.item) | sort_by(-length) | map(.[0].item)) as $popular
    | ($known + $asked | group_by(.user) | INDEX(.[0].user) | map_values(INDEX(.item))) as $barred
    | {questions: $users | INDEX(.user) | map_values(
        $barred[.user] as $own | [limit($most; $popular[] | select($own[.] | not))]
      )}' "$folder"/{known,asked,users} | send PUT "$1/answer"
}

dataset=$(api datasets --form "ratings=@$1" | jq --raw-output .id)
while [[ $(api "datasets/$dataset?wait=30" | jq --raw-output .status) == reading ]]; do :; done
experiment=experiments/$(send POST experiments <<SPEC | jq --raw-output .id
{"dataset": "$dataset", "repeats": 2, "strategies": [{"type": "external", "name": "curl"}]}
SPEC
)

while status=$(api "$experiment?wait=30" | jq --raw-output .status); do
  [[ $status == queued || $status == running || $status == waiting ]] || break
  api "$experiment/turns" | jq --raw-output '.items[] | "\(.id) \(.questions)"' |
    while read -r turn most; do answer "$experiment/turns/$turn" "$most"; done
done
api "$experiment/results" | jq .elicitation

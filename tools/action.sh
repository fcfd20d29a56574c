#!/usr/bin/env bash
# The last step of action.yml: write the memory's diff to the job summary, then check the memory.
set -euo pipefail

programs=("$RUNNER_TEMP"/waggle/[bS]*/waggle)
waggle=${programs[0]}
scratch=$(mktemp -d "$RUNNER_TEMP/waggle-XXXXXX")
trap 'rm -rf "$scratch"' EXIT

paths=()
while IFS= read -r path; do
  if [ -n "${path%$'\r'}" ]; then paths+=("${path%$'\r'}"); fi
done <<< "${PATHS:-.}"

options=(--format github)
if [ "$SECRETS" = true ]; then options+=(--secrets); fi
if [ "$NO_CONFLICTS" = true ]; then options+=(--no-conflicts); fi
if [ -n "$TRUSTED_KEYS" ]; then options+=(--require-signature --trusted-keys "$TRUSTED_KEYS"); fi
read -r -d '' -a allowed <<< "${ALLOW//[,$'\r']/ }" || true
for id in ${allowed[@]+"${allowed[@]}"}; do options+=(--allow "$id"); done

# A job summary is no place for decrypted text, so the diff is given no key.
summarise() {
  printf '\n### %s\n\n' "${1//[^[:alnum:]._\/ -]/_}"
  WAGGLE_PASSPHRASE='' WAGGLE_KEYS_DIR="$scratch/none" \
    "$waggle" diff --format markdown -- "$AGAINST:./$1" "./$1" 2> /dev/null < /dev/null \
    || echo "Changed. There is no diff of a file that is new, gone, encrypted or damaged."
}

if [ -n "$AGAINST" ]; then
  if ! git cat-file -e "$AGAINST^{commit}" 2> /dev/null; then
    git fetch --quiet --no-tags --depth=1 origin -- "$AGAINST"
    AGAINST=$(git rev-parse FETCH_HEAD)
  fi
  options+=(--against "$AGAINST")
  git diff --name-only --relative --no-renames -z "$AGAINST" -- "${paths[@]}" | tr '\0' '\n' \
    | sed -nE 's#^((.*/)?\.waggle)/.*#\1#p; t
      /\.[aA][bB][hH][iI]$/p' | sort -u | while IFS= read -r changed; do summarise "$changed"; done \
    >> "${GITHUB_STEP_SUMMARY:-/dev/null}"
fi

# Only encrypted or signed files need cryptography, and only a search for contradictions needs the rest.
check() {
  status=0
  "$waggle" fsck "${options[@]}" -- "${paths[@]}" 2> "$scratch/errors" || status=$?
}
lacks() { [ "$status" = 2 ] && grep -q "^error: .*needs the package $1" "$scratch/errors"; }
install() { "$PYTHON" -I -m pip --python "$RUNNER_TEMP/waggle" install --quiet "$1"; }
if [ -n "$IDENTITY" ]; then
  export WAGGLE_KEYS_DIR="$scratch/keys"
  (umask 077 && printf '%s\n' "$IDENTITY" > "$scratch/identity")
  import_identity() { "$waggle" key import "$scratch/identity" --name ci > /dev/null; }
  import_identity 2> /dev/null || { install 'cryptography>=51' && import_identity; }
fi
check
if lacks cryptography; then install 'cryptography>=51' && check; fi
if lacks ''; then install "$GITHUB_ACTION_PATH" && check; fi
cat "$scratch/errors" >&2
exit "$status"

# shellcheck shell=sh
# The far half of Deployment.cpp. A shell may read ahead, so this is one command,
# and the controller sends nothing more until it has spoken.
{
  say() { echo "outboard-deploy: $1"; }
  fail() { echo "$1" >&2 && exit 1; }
  is_whole() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$hash  -" ]; }

  machine=$(uname -m) || exit 1
  say "$machine"
  read -r hash size token || exit 1
  cache=${XDG_CACHE_HOME:-${HOME:+$HOME/.cache}}
  [ -n "$cache" ] || fail "there is no cache directory, as HOME and XDG_CACHE_HOME are unset"
  file=$cache/outboard/executor-$hash

  if ! is_whole "$file" || [ ! -x "$file" ]; then
    # The file appears whole or not at all, and each copy has a draft of its own.
    draft=$file.$token.part
    trap 'rm -f "$draft"' EXIT
    trap 'exit 1' HUP INT PIPE TERM
    (umask 077 && mkdir -p "$cache/outboard" && : >"$draft") || exit 1
    [ ! -d "$file" ] || rm -rf "$file"
    say send
    head -c "$size" >"$draft"
    # Whoever else is still copying will find this one in place.
    is_whole "$draft" && chmod 700 "$draft" && mv -f "$draft" "$file" && rm -f "$file".*.part
    is_whole "$file" || fail "the copy in $cache/outboard is not whole"
    rm -f "$draft"
    trap - EXIT HUP INT PIPE TERM
  fi
  say ready
  exec "$file" --stdio
}

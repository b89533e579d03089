printf '%s words\n' "$(printf '%s' "$1" | wc -w | tr -d ' ')"

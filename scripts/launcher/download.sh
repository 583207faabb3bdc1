# shellcheck shell=sh disable=SC2154 # provide.sh sets the variables
# Fetches a released binary. scripts/record-release writes the record.

# Puts the binary at $1. Fails unless one was released from exactly this source, and arrives intact.
download() {
	[ -f scripts/release-record.txt ] || return 1
	entry=$(awk -v digest="$digest" -v platform="$(uname -sm | tr ' ' -)" \
		'$1 == digest && $2 == platform { print $3, $4; exit }' scripts/release-record.txt)
	[ -n "$entry" ] || return 1
	expected=${entry%% *} url=${entry#* }

	say "downloading version $version from $url"
	if ! command -v curl >/dev/null; then
		say 'the download needs curl, which is not installed.'
	elif ! curl --fail --silent --show-error --location --connect-timeout 10 \
		--speed-limit 1000 --speed-time 15 --output "$1" --url "$url" >&2; then
		say 'the download failed.' "$sandbox_advice"
	elif actual=$(sha256 <"$1") && [ "$actual" != "$expected" ]; then
		say 'the download has the wrong SHA-256 and was discarded.' "expected $expected" "received $actual"
	elif chmod +x "$1" && [ "$("$1" --version 2>/dev/null)" = "pipeline-helper $version" ]; then
		return 0
	else
		say "the download does not run here as version $version."
	fi
	rm -f "$1"
	return 1
}

# shellcheck shell=sh
# The launcher's slow path: finds or makes the binary for the source in $root, the current folder.

: "${root:?}" "${cache?}"
. ./scripts/launcher/source.sh
. ./scripts/launcher/memo.sh
. ./scripts/launcher/download.sh
. ./scripts/launcher/build.sh

say() {
	printf 'pipeline-helper: %s\n' "$1" >&2
	shift
	for line; do printf '  %s\n' "$line" >&2; done
}

die() {
	say "$@"
	exit 1
}

sandbox_advice='In a sandbox, approve one call outside the sandbox; later calls work inside it.'

# Prints the binary's path.
provide_binary() {
	[ -n "$cache" ] || die 'there is no cache folder. Set HOME or XDG_CACHE_HOME.'
	[ -f Cargo.toml ] || die "$root has no Cargo.toml. Install the skill again."
	open_scratch
	version=$(package_field version)
	digest=$(source_digest) || die "cannot read the source in $root."
	platform=$(uname -sm | tr ' ' -)
	key=$version-$platform-$(printf %.32s "$digest")
	binary=$cache/bin/$key/pipeline-helper
	adopted=
	first_source=$cache/first-source-$version
	[ -z "$scratch" ] || [ -s "$first_source" ] || echo "$digest" >"$first_source"

	if [ ! -x "$binary" ] && ! adopt_from_path; then
		[ -n "$scratch" ] ||
			die "the first call sets up version $version in $cache, which cannot be written." \
				"$sandbox_advice" 'Otherwise set XDG_CACHE_HOME to a folder that can be written.'
		fresh=$scratch/pipeline-helper
		download "$fresh" || build "$fresh"
		{ mkdir -p "${binary%/*}" && mv -f "$fresh" "$binary"; } || die "cannot write $binary."
		say 'ready.'
		prune_cache 2>/dev/null
	fi
	[ -z "$scratch" ] || write_memo 2>/dev/null
	printf '%s\n' "$binary"
}

# Everything is made in a private folder and renamed into place, so no call sees half a file.
# $scratch stays empty when the cache cannot be written.
open_scratch() {
	scratch=$(mkdir -p "$cache/tmp" 2>/dev/null && mktemp -d "$cache/tmp/XXXXXX" 2>/dev/null) || return
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 1' HUP INT TERM
	touch "$scratch/began"
}

is_this_version() {
	[ "$(PIPELINE_PROBE=1 "$1" --version 2>/dev/null)" = "pipeline-helper $version" ]
}

# A binary on PATH tells only its version. That is enough for the first source seen with this
# version. Any other source must be older than the binary.
adopt_from_path() {
	rest=$PATH:
	while [ -n "$rest" ]; do
		candidate=${rest%%:*}/pipeline-helper rest=${rest#*:}
		case $candidate in /*) is_this_version "$candidate" || continue ;; *) continue ;; esac
		if [ -s "$first_source" ] && [ "$(cat "$first_source")" != "$digest" ] &&
			[ -n "$(source_paths -newer "$candidate")" ]; then
			say "not using $candidate: the skill's source has changed since it was installed."
			continue
		fi
		binary=$candidate adopted=$candidate
		return 0
	done
	return 1
}

prune_cache() {
	find "$cache/tmp" -mindepth 1 -maxdepth 1 -mtime +1 -exec rm -rf {} +
	forget_removed_folders
	find "$cache/bin" -mindepth 1 -maxdepth 1 -mtime +30 | while IFS= read -r old; do
		grep -qrF "/bin/${old##*/}/" "$cache/memos" || rm -rf "$old"
	done
}

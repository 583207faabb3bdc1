# shellcheck shell=sh
# The launcher's first call: downloads or builds the binary for the source in $root, the current folder.

: "${root:?}" "${cache?}" "${recorded_digest:?}"
. ./scripts/launcher/source.sh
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

sandbox_advice='In a sandbox, the user must approve one call outside it, or make it in a terminal; later calls work inside it.
  To ask, make the call again: in Claude Code with dangerouslyDisableSandbox, in Codex with escalated permissions.'

# Prints the binary's path.
provide_binary() {
	[ -n "$cache" ] || die 'there is no cache folder. Set HOME or XDG_CACHE_HOME.'
	[ -f Cargo.toml ] || die "$root has no Cargo.toml. Install the skill again."
	version=$(package_field version)
	# Not the recorded digest: an edited copy must not put its binary where other copies look for theirs.
	digest=$(source_digest) || die "cannot read the source in $root."
	binary=$cache/bin/$digest/pipeline-helper
	[ -x "$binary" ] || make_binary
	printf '%s\n' "$binary"
}

# The binary is made in a private folder and renamed into place, so no call sees half a file.
make_binary() {
	scratch=$(mkdir -p "$cache/tmp" 2>/dev/null && mktemp -d "$cache/tmp/XXXXXX" 2>/dev/null) ||
		die "the first call sets up version $version in $cache, which cannot be written." \
			"$sandbox_advice" 'Otherwise set XDG_CACHE_HOME to a folder that can be written.'
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 1' HUP INT TERM

	[ "$digest" = "$recorded_digest" ] ||
		say "the source in $root has been edited, so calls will be slower and hooks will do nothing." \
			'Install the skill again, or keep the edit by running scripts/record-source there.'
	fresh=$scratch/pipeline-helper
	download "$fresh" || build "$fresh"
	{ mkdir -p "${binary%/*}" && mv -f "$fresh" "$binary"; } || die "cannot write $binary."
	say 'ready.'
	prune_cache 2>/dev/null
}

prune_cache() {
	find "$cache/tmp" -mindepth 1 -maxdepth 1 -mtime +1 -exec rm -rf {} +
	find "$cache/bin" -name pipeline-helper -atime +90 | while IFS= read -r unused; do
		rm -f "$unused" && rmdir "${unused%/*}"
	done
}

# shellcheck shell=sh disable=SC2154,SC3013 # provide.sh sets the variables
# Memos let the launcher skip hashing a folder whose source has not changed. In the cache:
#   folders/ID      a link to the skill's folder
#   memos/ID        a call of the launcher's ph_holds: binary, stamp, newest file, watched files
#   stamps/ID-KEY   an empty file with the time of the newest watched file
# Folders are watched as well as files, which catches a file that is added, renamed or removed.

write_memo() {
	id=$(printf %s "$root" | sha256 | cut -c 1-16)
	stamp=$cache/stamps/$id-$key
	# shellcheck disable=SC2119 # no find tests: all paths
	source_paths | while IFS= read -r path; do printf '%s\n' "$root/$path"; done >"$scratch/watched"
	[ -z "$adopted" ] || printf '%s\n' "$adopted" >>"$scratch/watched"

	newest=$root/Cargo.toml
	while IFS= read -r path; do
		if [ "$path" -nt "$newest" ]; then newest=$path; fi
	done <"$scratch/watched"
	touch -r "$newest" "$scratch/stamp" || return
	# A file no older than the hashing could have changed, or change again, without a later
	# time: some shells compare whole seconds. The next call writes the memo instead.
	[ "$scratch/began" -nt "$scratch/stamp" ] || return

	words=$(printf '%s\n' "$binary" "$stamp" "$newest" | cat - "$scratch/watched" | shell_words)
	printf 'ph_holds %s\n' "$words" >"$scratch/memo" &&
		mkdir -p "$cache/folders" "$cache/memos" "$cache/stamps" &&
		rm -f "$cache/stamps/$id"-* &&
		mv -f "$scratch/stamp" "$stamp" &&
		mv -f "$scratch/memo" "$cache/memos/$id" &&
		ln -sn "$root" "$cache/folders/$id"
}

shell_words() {
	LC_ALL=C sed "s/'/'\\\\''/g; s/^/'/; s/\$/'/" | LC_ALL=C tr '\n' ' '
}

forget_removed_folders() {
	for folder in "$cache"/folders/*; do
		[ -e "$folder" ] || rm -f "$folder" "$cache/memos/${folder##*/}" "$cache/stamps/${folder##*/}"-*
	done
}

# shellcheck shell=sh
# What identifies the source in the current folder.

# Lists every file that goes into the binary.
source_files() {
	for path in Cargo.toml Cargo.lock build.rs src commands schema templates/workflows; do
		[ ! -e "$path" ] || find -L "$path" -name '.*' -prune -o -type f -print
	done | LC_ALL=C sort
}

source_digest() {
	sums=$(source_files | tr '\n' '\0' | xargs -0 "$sha256_program" "$sha256_flag") || return
	printf '%s\n' "$sums" | sha256
}

package_field() {
	sed -n "/^\[package\]/,/^\[/s/^$1 *= *\"\([^\"]*\)\".*/\1/p" Cargo.toml
}

sha256() {
	"$sha256_program" "$sha256_flag" | cut -c 1-64
}

# Older macOS has only shasum. With these flags the two print the same.
if command -v sha256sum >/dev/null; then
	sha256_program=sha256sum sha256_flag=--
else
	sha256_program=shasum sha256_flag=-a256
fi

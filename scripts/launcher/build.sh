# shellcheck shell=sh disable=SC2154 # provide.sh sets the variables
# Builds the binary from source, writing only to the cache and to cargo's own home.

# Puts the binary at $1, or exits.
build() {
	# An agent that was started before Rust was installed does not have it on PATH yet.
	PATH=$PATH:${CARGO_HOME:-${HOME-}/.cargo}/bin
	needed=$(package_field rust-version)
	# From the cache, cargo does not see the toolchain file or the settings of the user's project.
	cd "$cache" || exit
	require_rust

	say "building version $version into $cache. This happens once and takes a minute or two." \
		'If the call is cut off, make it again: the build carries on.'
	# All builds share one build-dir. Cargo's lock on it orders calls that come at once, and dies
	# with its holder. Cargo judges changes by file times; the crate reads PIPELINE_SOURCE so
	# that other source is compiled anew whatever its times.
	PIPELINE_SOURCE="$digest $root" CARGO_BUILD_BUILD_DIR=$cache/build \
		cargo build --release --locked --quiet --bin pipeline-helper --config "$(link_settings "$host")" \
		--manifest-path "$root/Cargo.toml" --target "$host" --target-dir "$scratch/target" >&2 ||
		explain_failed_build

	cd "$root" || exit
	[ "$(source_digest)" = "$digest" ] || die 'the source changed during the build. Make the call again.'
	cp "$scratch/target/$host/release/pipeline-helper" "$1" || exit
}

# Prints the cargo setting for target $1. On Linux, loading libraries and relocating the binary would
# take half of a call's time. Some distributions keep the static C library in a package of its own.
link_settings() {
	case $1:$(cc -print-file-name=libc.a 2>/dev/null) in
	*-linux-*:/*) flags='"-Crelocation-model=static", "-Ctarget-feature=+crt-static"' ;;
	*-linux-gnu*) flags='"-Crelocation-model=static"' ;;
	*) flags= ;;
	esac
	printf 'target.%s.rustflags = [%s]\n' "$1" "$flags"
}

require_rust() {
	command -v cargo >/dev/null ||
		die "the first call builds the helper, which needs Rust $needed or later, and cargo was not found." \
			"Install it:  curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y" \
			'Then make the call again.'
	about=$(cargo --version --verbose) ||
		die "cargo does not run. Install Rust $needed or later:  rustup default stable"
	host=$(printf '%s\n' "$about" | sed -n 's/^host: //p')
	found=$(printf '%s\n' "$about" | sed -n 's/^release: //p')
	oldest=$(printf '%s\n' "$needed" "$found" | sort -t . -k 1,1n -k 2,2n -k 3,3n | head -n 1)
	[ "$oldest" = "$needed" ] ||
		die "the helper needs Rust $needed or later, and $(command -v cargo) is $found." \
			'With rustup:  rustup update stable && rustup default stable' \
			'Without it, install Rust from https://rustup.rs. Then make the call again.'
}

explain_failed_build() {
	command -v cc >/dev/null ||
		die 'the build failed, and Rust has no linker: cc was not found.' \
			'Debian, Ubuntu:  sudo apt install build-essential' \
			'Fedora:  sudo dnf install gcc' 'macOS:  xcode-select --install'
	die 'the build failed; see what cargo says above. A first build needs the network.' "$sandbox_advice"
}

# shellcheck shell=sh
# Installs the checks' tools, once. Expects Debian, root, Python and micromamba.
# The conda and Python functions print the tools' bin folder.

tool_cache=${XDG_CACHE_HOME:-$HOME/.cache}/pipeline-e2e

# Debian's mirrors keep one version of each package, so these cannot be pinned.
debian_tools() {
	if [ "$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" -ne $# ]; then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
	fi
}

conda_tools() {
	prefix=$(prefix_for "$@")
	if [ ! -e "$prefix/installed" ]; then
		rm -rf "$prefix"
		micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2 || return
		touch "$prefix/installed"
	fi
	echo "$prefix/bin"
}

python_tools() {
	prefix=$(prefix_for "$@")
	if [ ! -e "$prefix/installed" ]; then
		python3 -m venv --clear "$prefix" && "$prefix/bin/pip" install --quiet "$@" >&2 || return
		touch "$prefix/installed"
	fi
	echo "$prefix/bin"
}

prefix_for() {
	echo "$tool_cache/${1%%=*}-$(echo "$@" | cksum | cut -d ' ' -f 1)"
}

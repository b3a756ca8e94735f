# Shared by the scripts that install what they run. Nothing is installed outside .tools/.
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

# install_once DIR COMMAND... runs COMMAND, which fills DIR, unless that has succeeded before.
# It keeps stdout clean, starts afresh after an interrupted try, and waits for another make.
install_once() (
	dir=$1
	shift
	mkdir -p "$tools"
	exec 9>"$dir.lock" >&2
	flock 9
	[ ! -e "$dir/.installed" ] || return 0
	echo "Installing $dir"
	rm -rf "$dir"
	"$@"
	touch "$dir/.installed"
)

find_conda() {
	command -v micromamba || command -v mamba || command -v conda
}

# conda_create DIR PACKAGE...
conda_create() {
	prefix=$1
	shift
	"$(find_conda)" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

pip_install() {
	PIP_ROOT_USER_ACTION=ignore "$AKO_PYTHON" -m pip install --quiet --disable-pip-version-check "$@"
}

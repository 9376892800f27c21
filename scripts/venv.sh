# Sourced by the launchers beside it, which set $root. Set PYTHON to choose the interpreter.

# enter_venv [EXTRAS [PIP_FLAG]]: make $root/.venv, install the tested versions there if need be, and put it on PATH.
enter_venv() {
    venv=$root/.venv
    python=${PYTHON:-python3}
    if [ ! -x "$venv/bin/pip" ]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "Searchbot needs Python 3.11 or later, and $python is not that. Install one, or name it in PYTHON." >&2
            exit 1
        fi
        "$python" -m venv --clear "$venv"
    fi
    stamp=$venv/installed${1:-}
    wanted=$(cat "$root/pyproject.toml" "$root"/requirements*.txt | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing Searchbot in $venv (a minute or two, the first time)." >&2
        (cd "$root" && "$venv/bin/pip" install --quiet --disable-pip-version-check ${2:+"$2"} \
            -c requirements-dev.txt -e ".${1:-}")
        echo "$wanted" >"$stamp"
    fi
    PATH=$venv/bin:$PATH
}

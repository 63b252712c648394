#!/usr/bin/env bash
# Makes .venv, with Python 3.11, simgen and its tools, and installs missing system libraries.
set -euo pipefail
cd "$(dirname "$0")/.."

stamp=.venv/.installed
if [[ ! $stamp -nt pyproject.toml || ! $stamp -nt constraints.txt ]]; then
    PATH="$PATH:$PWD/.tools/bin"
    if ! command -v uv >/dev/null; then
        { python3 -m venv .tools && .tools/bin/pip install --quiet uv; } ||
            python3 -m pip install --quiet --upgrade --target .tools uv || {
            echo "simgen's set-up needs uv, or Python with pip: sudo apt-get install python3-venv" >&2
            exit 1
        }
    fi
    # uv finds Python 3.11, or fetches it.
    [[ -x .venv/bin/python ]] || uv venv --python 3.11 .venv
    uv pip install --python .venv --compile-bytecode --constraint constraints.txt --editable '.[dev]'
    touch $stamp
fi

# Without the right to install them, simgen itself names the libraries and the command.
missing=$(.venv/bin/python -m simgen.system)
if [[ -n $missing ]] && command -v apt-get >/dev/null && [[ $EUID == 0 || -t 0 ]]; then
    echo "Installing system libraries: $missing"
    [[ $EUID == 0 ]] && as_root= || as_root=sudo
    $as_root apt-get update
    $as_root apt-get install --yes --no-install-recommends $missing
fi

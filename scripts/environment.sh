# Sourced by the other scripts. Makes .venv in the checkout, installs the project into it, and puts it on PATH.
# Usage: prepare_environment [EXTRAS]

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

find_python() {
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "kerneljudge needs Python 3.11 or newer. Install it, or name it in PYTHON." >&2
    return 1
}

# Prints the build of torch that fits this machine: cpu, cu126, cu128, or nothing for PyPI's, which is for CUDA 13.
# CUDA 13 needs driver 580, and CUDA 12 driver 525. Extensions are compiled by nvcc, so its major version counts too.
torch_build() {
    local gpus driver capability
    gpus=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) || gpus=
    IFS=', ' read -r driver capability <<<"$gpus"
    driver=${driver%%.*} capability=${capability%%.*}
    if [[ ! $driver =~ ^[0-9]+$ ]]; then
        echo cpu
    elif ((driver < 525)); then
        echo "The NVIDIA driver $driver is too old for CUDA 12, so only the cpu board works. Update it to 580." >&2
        echo cpu
    elif ((driver < 580)) || [[ $(nvcc --version 2>/dev/null) == *"release 12."* ]]; then
        # The build for CUDA 12.6 has no kernels for Blackwell.
        if [[ $capability == 1[0-9] ]]; then echo cu128; else echo cu126; fi
    fi
}

# With no GPU, torch's CPU build saves 5 GB. A local mirror is asked first, so that a closed network works too.
install_torch() {
    local build
    "$venv/bin/pip" show --quiet torch 2>/dev/null && return
    build=$(torch_build)
    if [ -z "$build" ] || { [ "$build" = cpu ] && "$venv/bin/pip" install --quiet 'torch==2.13.0+cpu' 2>/dev/null; }; then
        return
    fi
    "$venv/bin/pip" install --quiet 'torch>=2.11' --index-url "https://download.pytorch.org/whl/$build"
}

make_venv() {
    local python
    if [ ! -x "$venv/bin/pip" ]; then
        python=$(find_python)
        "$python" -m venv "$venv"
    fi
    install_torch
}

prepare_environment() {
    local extras=${1:-} stamp
    stamp=$venv/installed-$(cat "$root/pyproject.toml" "$root"/frontend/*.js* | cksum | tr ' ' -)
    # The stamp lists the extras of each installation.
    if ! grep --quiet --no-messages --fixed-strings -- "$extras" "$stamp"; then
        echo "Installing kerneljudge into $venv. The first time, this takes a few minutes." >&2
        make_venv
        "$venv/bin/pip" install --quiet --editable "$root${extras:+[$extras]}"
        echo "$extras" >>"$stamp"
    fi
    export PATH=$venv/bin:$PATH
}

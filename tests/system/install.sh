#!/usr/bin/env bash
# What the system tests need beyond Python. For Debian, as root, with conda or micromamba at hand.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages=(chromium git iproute2 munge slurm-wlm)
if ! dpkg --status "${packages[@]}" > /dev/null 2>&1; then
    apt-get update --quiet=2
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 "${packages[@]}"
fi

if [[ ! -x .venv/conda/bin/conda ]]; then
    installer=$(command -v micromamba || command -v conda) || {
        echo "The system tests need conda or micromamba on the path." >&2
        exit 1
    }
    "$installer" create --yes --quiet --prefix "$PWD/.venv/conda" --channel conda-forge conda
fi

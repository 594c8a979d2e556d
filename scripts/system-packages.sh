#!/usr/bin/env bash
# Installs what sealbench needs from Debian or Ubuntu, and uv. Does nothing where all is present.
set -euo pipefail
cache=${1:?usage: system-packages.sh CACHE_FOLDER}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        echo "sealbench: about to run: sudo $*" >&2
        sudo "$@"
    else
        echo "sealbench: there is no sudo. As root, run: $*" >&2
        exit 2
    fi
}

# The sandbox sees only /usr/bin, so a tool from nvm or pyenv does not count.
missing=()
for pair in bwrap:bubblewrap g++:g++ python3:python3 node:nodejs git:git setpriv:util-linux \
    curl:curl ssh-keygen:openssh-client; do
    [[ -x /usr/bin/${pair%%:*} ]] || missing+=("${pair#*:}")
done
[[ -e /etc/ssl/certs/ca-certificates.crt ]] || missing+=(ca-certificates)
have_uv() { command -v uv >/dev/null || [[ -x $cache/uv/bin/uv ]]; }
have_uv || /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)

if ((${#missing[@]})); then
    echo "sealbench: this machine lacks ${missing[*]}" >&2
    if ! command -v apt-get >/dev/null; then
        echo "sealbench: install those with your package manager, then run this again." >&2
        exit 2
    fi
    as_root apt-get update
    # Verdicts depend on the compiler, and g++ 12 is the reference.
    if apt-cache policy g++-12 | grep 'Candidate: [0-9]' >/dev/null; then missing+=(g++-12); fi
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
fi

if ! have_uv; then
    echo "sealbench: installing uv in $cache/uv" >&2
    /usr/bin/python3 -m venv "$cache/uv"
    "$cache/uv/bin/pip" install --quiet uv
fi

# Ubuntu 24.04 and later deny user namespaces to any program without an AppArmor profile.
restriction=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
profile=/etc/apparmor.d/sealbench-bwrap
if [[ $(cat $restriction 2>/dev/null) == 1 && ! -e $profile ]] &&
    ! bwrap --unshare-all --ro-bind / / true 2>/dev/null; then
    echo "sealbench: AppArmor stops bubblewrap from making its sandbox." >&2
    echo "A profile in $profile would allow that, for every user of this machine." >&2
    if ! read -r -p "Install it? [y/N] " consent || [[ $consent != [yY]* ]]; then
        echo "sealbench: challenges cannot run without a sandbox. See docs/sandbox.md." >&2
        exit 2
    fi
    as_root install -m 644 "$(dirname "$0")/bwrap.apparmor" $profile
    as_root apparmor_parser --replace $profile
fi

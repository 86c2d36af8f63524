# shellcheck shell=bash
# What the scripts in tools/ share: installing packages and building.
# It writes only to standard error, so that the output of tools/run is the program's own.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
jobs=$(getconf _NPROCESSORS_ONLN)
# Large downloads stay outside the checkout, so that a fresh clone finds them.
# shellcheck disable=SC2034 # for the scripts that source this file
downloads=${XDG_CACHE_HOME:-${HOME-}/.cache}/bitmill

# Debian's and Ubuntu's names.
build_packages=(gcc libc6-dev make cmake pkg-config ocl-icd-opencl-dev pocl-opencl-icd
    libjansson-dev libzip-dev zlib1g-dev)
# shellcheck disable=SC2034 # for the scripts that source this file
test_packages=("${build_packages[@]}" libcmocka-dev python3-numpy python3-pytest clinfo g++
    git dpkg-dev file man-db python3-rdkit python3-scipy python3-pil python3-cffi
    python3-pyopencl python3-sklearn python3-tqdm)

say() {
    echo "${0##*/}: $*" >&2
}

is_installed() {
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq --yes -o DPkg::Lock::Timeout=300 "$@"
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian or Ubuntu, so install your system's equivalents of: $*"
        return
    fi
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        say "packages are missing; as root, run: apt-get install ${missing[*]}"
        exit 1
    fi
    say "installing ${missing[*]}"
    as_root apt-get update -qq >&2
    apt_get install --no-install-recommends "${missing[@]}" >&2
}

# For the simulator and tools/ptxcheck. libclc must be of clang's version.
install_clang() {
    install_packages clang
    install_packages "libclc-$(clang -dumpversion | cut -d. -f1)"
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# unpack_package FOLDER PACKAGE installs what the package depends on, but not the package itself.
unpack_package() {
    local folder=$1 package=$2
    say "unpacking $package into $folder"
    mkdir -p "$folder"
    as_root apt-get update -qq >&2
    (cd "$folder" && quietly apt-get download "$package")
    local archive=("$folder/$package"_*.deb)
    # Versions of libclc exclude each other, and any will do.
    local depends
    depends=$(dpkg-deb --field "${archive[0]}" Depends | sed -E 's/libclc-[0-9]+/& | libclc-x.y/')
    quietly apt_get satisfy --no-remove --no-install-recommends "$depends"
    dpkg-deb --extract "${archive[0]}" "$folder"
    rm "${archive[@]}"
}

# pip_install FOLDER PACKAGE... makes the folder a virtual environment that holds the packages.
pip_install() {
    local folder=$1
    shift
    install_packages python3-venv
    /usr/bin/python3 -m venv "$folder"
    quietly "$folder/bin/pip" install "$@"
}

# build_target "TARGET..." [CMAKE OPTION...]
build_target() {
    local targets
    read -ra targets <<<"$1"
    shift
    [[ -e $build/bitmill ]] || say "building in $build"
    quietly cmake -S "$root" -B "$build" "$@" &&
        quietly cmake --build "$build" --parallel "$jobs" --target "${targets[@]}"
}

# unpack_sources PACKAGE... leaves each of Debian's source packages in $downloads/sources/PACKAGE.
# apt gets lists of its own, so the system's need not name any sources.
unpack_sources() {
    local folder=$downloads/sources package missing=()
    for package; do
        [[ -d $folder/$package ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "fetching the sources of ${missing[*]}"
    install_packages dpkg-dev
    local apt
    apt=$(mktemp -d)
    mkdir -p "$apt/lists/partial" "$folder"
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Created-By: Packages' \
        "Codename: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" |
        sort -u | sed 's|^deb-src|& [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]|' \
        >"$apt/sources.list"
    local options=(-o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt")
    quietly apt-get "${options[@]}" update
    for package in "${missing[@]}"; do
        (cd "$apt" && quietly apt-get "${options[@]}" source --only-source "$package")
        mv "$apt/$package"-*/ "$folder/$package"
    done
    rm -r "$apt"
}

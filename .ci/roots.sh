# shellcheck shell=bash disable=SC2154 # the package lists come from packages.sh
# Debian roots with newer releases of Slurm and MPI, in which the same binaries are tested.

# Each Debian suite, and the Slurm release that it must have.
declare -A release_in=([trixie]=24.11 [forky]=26.05)
roots=${XDG_CACHE_HOME:-$HOME/.cache}/slurmlink/roots

# Makes the root for a suite, unless it is there with the same packages.
make_root() {
    local root=$roots/$1 packages mirror
    packages=$(IFS=, && echo "libslurm-dev,hostname,${for_demo[*]},${for_tests[*]}")
    [[ -f $root/.packages && $(<"$root/.packages") == "$packages" ]] && return
    echo "dev: installing Debian $1, for Slurm ${release_in[$1]}, in $root" >&2
    apt-get update -qq || true
    # shellcheck disable=SC2016 # apt expands this
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    rm -rf --one-file-system "$root" && mkdir -p "$roots"
    # The mirror may be a dated snapshot, so the host's settings for it apply.
    mmdebstrap --quiet --variant=apt --include="$packages" \
        --aptopt="$(apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date Acquire::http)
        Acquire::Retries \"3\";" "$1" "$root" "deb $mirror $1 main"
    echo "$packages" >"$root/.packages"
}

# Runs a command in a suite's root, which sees the checkout and the build where they are.
in_root() {
    # shellcheck disable=SC2016 # the inner shell expands these
    SLURMLINK_TEST_RELEASE=${release_in[$1]} unshare --mount --pid --fork --kill-child bash -ec '
        root=$1
        mount --bind "$root" "$root"
        mount -t tmpfs tmp "$root/tmp"
        for directory in /dev /sys "$PWD" "$2"; do
            mkdir -p "$root$directory" && mount --rbind "$directory" "$root$directory"
        done
        mount -t proc proc "$root/proc"
        cp /etc/hosts "$root/etc"
        PATH=/usr/sbin:/usr/bin:/sbin:/bin chroot "$root" env -u TMPDIR -C "$PWD" "${@:3}"
    ' - "$roots/$1" "$target" "${@:2}"
}

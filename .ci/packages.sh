# shellcheck shell=bash disable=SC2034 # ./dev reads the lists
# The Debian packages that ./dev needs, and how it installs them.

for_build=(gcc libc6-dev libclang-dev libhwloc-dev libudev-dev pkg-config libslurm-dev)
for_demo=(slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge mpich libmpich-dev)
for_host_tests=(git shellcheck python3-venv cmake dpkg-dev rpm libxml2-utils openssl libperl-critic-perl
    globus-scheduler-event-generator-progs globus-seg-job-manager globus-gram-job-manager-pbs-setup-seg
    globus-gatekeeper globus-gram-job-manager globus-gram-job-manager-slurm globus-gram-client-tools
    globus-proxy-utils)
for_tests=(make g++ gfortran binutils mount procps iproute2 strace time valgrind libpmi2-0-dev libpmix-dev
    openmpi-bin libopenmpi-dev python3-mpi4py slurmdbd slurm-wlm-mysql-plugin mariadb-server)

# Whether a Slurm is installed that Debian's packages would replace or shadow.
has_own_slurm() {
    local sbatch
    sbatch=$(command -v sbatch) && [[ $(dpkg-query -S "$(realpath "$sbatch")" 2>&1) != slurm-client:* ]]
}

stop_for() {
    echo "dev: $1. Install these Debian packages or their equivalents:" >&2
    echo "    ${*:2}" >&2
    echo "dev: then run this again, with SLURMLINK_NO_INSTALL=1 if their names differ" >&2
    exit 1
}

need() {
    [[ -z ${SLURMLINK_NO_INSTALL:-} ]] || return 0
    command -v apt-get >/dev/null || stop_for "there is no apt here" "$@"
    local package missing=() shims tool
    for package; do
        [[ $package == @(*slurm*|libpmi2*|munge) ]] && has_own_slurm && continue
        [[ $package == libslurm-dev && -n ${SLURM_INCLUDE_DIRS:-} ]] && continue
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || stop_for "installing needs root rights" "${missing[@]}"

    echo "dev: installing ${missing[*]}" >&2
    apt-get update -qq || true
    local plan
    plan=$(apt-get install --simulate --no-install-recommends "${missing[@]}")
    if grep -Eq '^(Remv [^ ]*(slurm|munge)|Inst [^ ]*(slurm|munge)[^ ]* \[)' <<<"$plan"; then
        stop_for "that would change the installed Slurm" "${missing[@]}"
    fi
    # Packages start and enable their services through these four tools.
    shims=$(mktemp -d)
    for tool in invoke-rc.d update-rc.d deb-systemd-invoke deb-systemd-helper; do
        ln -s /bin/true "$shims/$tool"
    done
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        -o DPkg::Path="$shims:/usr/sbin:/usr/bin:/sbin:/bin" "${missing[@]}" >/dev/null
    rm -r "$shims"
}

# Installs .ci/requirements.txt in a Python environment of the build's own.
# shellcheck disable=SC2154 # ./dev sets it
need_python() {
    cmp -s .ci/requirements.txt "$python/requirements.txt" && return
    echo "dev: installing the Python packages of .ci/requirements.txt in ${python%/bin}" >&2
    /usr/bin/python3 -m venv --clear "${python%/bin}"
    "$python/pip" install --quiet --use-pep517 --requirement .ci/requirements.txt
    cp .ci/requirements.txt "$python"
}

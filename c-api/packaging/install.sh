# shellcheck shell=bash disable=SC2154 # ./dev sets the target
# What an installation holds, and the packages that hold one.

packaging=c-api/packaging
grid=src/grid/files

# Builds a release, unless SLURMLINK_BUILT names a build to take.
build() {
    built=${SLURMLINK_BUILT:-$target/release}
    [[ -n ${SLURMLINK_BUILT:-} ]] || cargo build --release --locked --workspace --lib --bins "$@"
    version=$("$built/slurmlink" --version)
    version=${version#* }
}

# Installs a template under a name, with each of the following NAME=value for its @NAME@.
fill_in() {
    local text setting
    text=$(<"$1")
    for setting in "VERSION=$version" "${@:3}"; do
        text=${text//@"${setting%%=*}"@/"${setting#*=}"}
    done
    install -D -m 644 /dev/stdin "$2" <<<"$text"
}

install_to() {
    local prefix=$1 root=${DESTDIR:-}$1 libdir=${LIBDIR:-lib} rpath='' file
    local lib=$root/$libdir share=$root/share
    # shellcheck disable=SC2016 # pkg-config expands it
    [[ $prefix == /usr ]] || rpath='-Wl,-rpath,${libdir}'
    install -D -t "$root/bin" "$built/slurmlink" "$built/slurmlink-agent"
    install -D "$built/libslurmlink.so" "$lib/libslurmlink.so.1"
    ln -sf libslurmlink.so.1 "$lib/libslurmlink.so"
    install -m 644 "$built/libslurmlink.a" "$lib"
    # In a directory of its own, it cannot shadow another DRMAA library.
    install -D "$built/libdrmaa.so" "$lib/slurmlink/libdrmaa.so.1"
    ln -sf libdrmaa.so.1 "$lib/slurmlink/libdrmaa.so"
    install -D -m 644 -t "$root/include/slurmlink" include/drmaa.h
    strip --strip-debug "$root"/bin/slurmlink{,-agent} "$lib"/{libslurmlink.{so.1,a},slurmlink/libdrmaa.so.1}
    install -D -m 644 -t "$root/include" include/slurmlink.*
    fill_in "$packaging/slurmlink.pc.in" "$lib/pkgconfig/slurmlink.pc" \
        "PREFIX=$prefix" "LIBDIR=$libdir" "RPATH=$rpath"
    for file in slurmlinkConfig{,Version}.cmake; do
        fill_in "$packaging/$file.in" "$lib/cmake/slurmlink/$file" "UP=$(realpath -ms --relative-to="$lib" "$root")"
    done
    fill_in "$grid/slurmlink.pm.in" "$root/${PERLDIR:-share/perl5}/Globus/GRAM/JobManager/slurmlink.pm" \
        "COMMAND=$prefix/bin/slurmlink"
    fill_in "$grid/slurmlink-seg.service.in" "$root/lib/systemd/system/slurmlink-seg.service" \
        "COMMAND=$prefix/bin/slurmlink"
    install -D -m 644 -t "$share/globus/globus_gram_job_manager" "$grid/slurmlink.rvf"
    install -D -m 644 -t "$share/slurmlink" "$grid"/{site-info.xsd,jobmanager-slurmlink-seg}
    install -D -m 644 -t "$share/doc/slurmlink" LICENSE docs/*
    "$built/slurmlink" manual | install -D -m 644 /dev/stdin "$share/man/man1/slurmlink.1"
    "$built/slurmlink" manual bash | install -D -m 644 /dev/stdin "$share/bash-completion/completions/slurmlink"
    "$built/slurmlink" manual zsh | install -D -m 644 /dev/stdin "$share/zsh/site-functions/_slurmlink"
}

make_deb() {
    local work depends
    work=$(mktemp -d)
    DESTDIR=$work/root LIBDIR=lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH) install_to /usr
    install -D /dev/null "$work/debian/control"
    depends=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O root/usr/bin/* 2>/dev/null)
    fill_in "$packaging/control.in" "$work/root/DEBIAN/control" \
        "ARCHITECTURE=$(dpkg --print-architecture)" "DEPENDS=${depends#*=}"
    echo "activate-noawait ldconfig" >"$work/root/DEBIAN/triggers"
    dpkg-deb --root-owner-group -Zzstd --build "$work/root" "$1"
    rm -r "$work"
}

make_rpm() {
    local work
    work=$(mktemp -d)
    # The build is done, so what it needs does not have to be known to rpm.
    SLURMLINK_BUILT=$built rpmbuild --quiet -bb --build-in-place --nodeps --define "_topdir $work" \
        --define "_rpmdir $1" --define "_rpmfilename %%{NVRA}.rpm" --define "_binary_payload w3.zstdio" \
        "$packaging/slurmlink.spec"
    rm -r "$work"
}

//! Each way of installing, used from outside the checkout to run the main job.

use std::fs;
use std::path::Path;

use crate::fixture::*;

/// Runs a line of bash in an empty directory, where `dev` installs what `./dev test` has built.
fn outside(line: &str) -> String {
    let work = scratch();
    for name in ["flow.sh", "gateway.c", "sweep.f90"] {
        fs::copy(source("examples").join(name), work.path().join(name)).unwrap();
    }
    fs::copy(mpi_program("solver.mpich"), work.path().join("solver")).unwrap();
    let mut bash = command(
        "bash",
        &["-eo", "pipefail", "-c", &format!("dev() {{ \"$CHECKOUT/dev\" \"$@\"; }}\n{line}")],
    );
    bash.env("CHECKOUT", source("")).env("SLURMLINK_BUILT", Path::new(SLURMLINK).parent().unwrap());
    bash.env("SLURMLINK_NO_INSTALL", "1").env_remove("LD_LIBRARY_PATH").current_dir(&work);
    let ran = Running::start(&mut bash).finish_within(DEADLINE * 4);
    assert_eq!(ran.status, 0, "{}{}", ran.out, ran.err);
    ran.out
}

fn main_jobs(out: &str) -> usize {
    out.matches("pi is 3.141592654, from 10 ranks on").count()
}

#[test]
fn gateways_are_built_by_pkg_config_and_by_cmake_on_the_host() {
    let out = outside(
        r#"DESTDIR=$PWD/staged dev install "$PWD/prefix"; test ! -e prefix; mv "staged$PWD/prefix" .
        export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig
        cc gateway.c -o shared $(pkg-config --cflags --libs slurmlink)
        cc gateway.c -o static $(pkg-config --static --cflags --libs slurmlink | sed s/-lslurmlink/-l:libslurmlink.a/)
        cat > CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(gateway C Fortran)
find_package(slurmlink 0.1 REQUIRED)
add_executable(gateway gateway.c)
target_link_libraries(gateway slurmlink::slurmlink)
add_executable(sweep sweep.f90 ${slurmlink_FORTRAN_SOURCE})
target_link_libraries(sweep slurmlink::static)
END
        cmake -B build -DCMAKE_PREFIX_PATH=$PWD/prefix; cmake --build build
        readelf -d shared static build/gateway build/sweep | grep NEEDED
        prefix/bin/slurmlink sandbox -N3 sh -ec './shared; ./static; build/gateway; build/sweep'"#,
    );
    assert!(main_jobs(&out) == 3 && out.matches("[libslurmlink.so.1]").count() == 2, "{out}");
    assert!(out.ends_with("angle 20 COMPLETED\nangle 25 FAILED\n"), "{out}");
}

#[test]
fn the_packages_hold_the_same_files_and_run_the_main_job_on_the_host() {
    let out = outside(
        r#"dev deb .; dev rpm .
        dpkg-deb --field slurmlink_*.deb Depends; rpm -qp slurmlink-*.rpm
        dpkg-deb --extract slurmlink_*.deb deb
        diff <(find deb ! -type d -printf '%f\n' | sort) <(rpm -qplv slurmlink-*.rpm | grep -v ^d | sed 's/ -> .*//; s,.*/,,; s/\.gz$//' | sort)
        lib=$(echo $PWD/deb/usr/lib/*-linux-*)
        cc gateway.c -o gateway -Ideb/usr/include -L$lib -lslurmlink
        LD_LIBRARY_PATH=$lib deb/usr/bin/slurmlink sandbox -N3 ./gateway"#,
    );
    let version = format!("slurmlink-{}-1", env!("CARGO_PKG_VERSION"));
    assert!(main_jobs(&out) == 1 && out.contains("libhwloc15") && out.contains(&version), "{out}");
}

#[test]
fn cargo_installs_from_git_for_a_slurm_under_its_own_prefix_on_the_host() {
    let out = outside(
        r#"mkdir -p slurm/{bin,lib,include}; cp /usr/bin/sbatch slurm/bin; cp -r /usr/include/slurm slurm/include
        cp /usr/lib/*/libslurm.so.?? slurm/lib; cp -r /usr/lib/*/slurm-wlm slurm/lib/slurm
        unset SLURM_INCLUDE_DIRS; PATH=$PWD/slurm/bin:$PATH; build=$SLURMLINK_BUILT/../from-git
        git init -q source; git -C "$CHECKOUT" ls-files -z | tar -C "$CHECKOUT" --null -cT - | tar -xC source
        git -C source add .; git -C source -c user.name=test -c user.email=test@example.org commit -qm source
        CARGO_PROFILE_DEV_DEBUG=0 cargo install --quiet --debug --locked --git "file://$PWD/source" --root . --target-dir "$build" slurmlink
        grep -q "$PWD/slurm/include" "$build"/debug/build/slurm-sys-*/output
        bin/slurmlink sandbox -N3 --set "PluginDir=$PWD/slurm/lib/slurm" sh -ec '
            slurmlink doctor | grep -q "$PWD/slurm/lib/libslurm"; slurmlink submit -W -o out flow.sh; cat out'"#,
    );
    assert_eq!(main_jobs(&out), 1, "{out}");
}

# `./dev rpm` builds this from a checkout. From a tarball: rpmbuild -tb slurmlink-VERSION.tar.gz
%global debug_package %{nil}
%global _build_id_links none
%global __brp_compress %{nil}

Name: slurmlink
Version: 0.1.0
Release: 1%{?dist}
Summary: Submit, control and watch Slurm jobs, and launch MPI ranks
License: GPL-2.0-or-later
Source0: slurmlink-%{version}.tar.gz
BuildRequires: cargo >= 1.89, clang-devel, gcc, hwloc-devel, pkgconfig, slurm-devel, systemd-devel
# Perl's needs are those of the GRAM adapter, which only a site that has Globus loads.
%global __requires_exclude ^perl

%description
A library for C and Fortran that uses libslurm directly, with its command and
its launcher for MPICH and Open MPI.

%prep
%autosetup

%install
DESTDIR=%{buildroot} LIBDIR=%{_lib} PERLDIR=share/perl5/vendor_perl \
    SLURMLINK_NO_INSTALL=1 ./dev install %{_prefix}

%post -p /sbin/ldconfig

%postun -p /sbin/ldconfig

%files
%{_bindir}/slurmlink*
%{_includedir}/slurmlink*
%{_libdir}/*slurmlink*
%{_libdir}/cmake/slurmlink
%{_libdir}/pkgconfig/slurmlink.pc
%{_datadir}/bash-completion/completions/slurmlink
%{_datadir}/doc/slurmlink
%{_datadir}/globus/globus_gram_job_manager/slurmlink.rvf
%{_datadir}/perl5/vendor_perl/Globus/GRAM/JobManager/slurmlink.pm
%{_datadir}/slurmlink
%{_prefix}/lib/systemd/system/slurmlink-seg.service
%{_datadir}/zsh/site-functions/_slurmlink
%{_mandir}/man1/slurmlink.1*

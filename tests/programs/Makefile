# The C programs that the tests run. BUILT is cargo's output directory.
OUT := $(BUILT)/programs
CFLAGS := -std=gnu99 -g -O1 -Wall -Wextra -Werror
LINK := -I../../include -L$(BUILT) -Wl,-rpath,$(BUILT) -lslurmlink -pthread
FFLAGS := -std=f2008 -pedantic -g -fcheck=all -Wall -Werror
MODULE := ../../include/slurmlink.f90
vpath %.c . ../../examples
vpath %.f90 . ../../examples

# Built once, and run on every release.
once: $(addprefix $(OUT)/,gateway follower c_api c_wide drmaa_api fortran_api guest plan pmi2 libslurm.so.40 libslurm.so.50 libslurm.so.host mariadb)

# Built again in each Debian root, for its own libraries.
MPI := $(OUT)/mpi$(SLURMLINK_TEST_RELEASE)
mpi: $(addprefix $(MPI)/,solver.mpich mpi.mpich mpi.openmpi fortran.mpich fortran.openmpi restartable report_oom)

.PHONY: once mpi

$(OUT)/%: %.c check.h ../../include/slurmlink.h | $(MPI)
	$(CC) $(CFLAGS) $< -o $@ $(LINK)

$(OUT)/drmaa_api: drmaa_api.c check.h ../../include/drmaa.h | $(MPI)
	ln -sf libdrmaa.so $(BUILT)/libdrmaa.so.1
	$(CC) $(CFLAGS) $< -o $@ $(LINK:-lslurmlink=-ldrmaa)

$(OUT)/fortran_api: fortran_api.f90 $(MODULE) | $(MPI)
	gfortran $(FFLAGS) -J $(OUT) $(MODULE) $< -o $@ $(LINK)

$(MPI)/restartable: restartable.f90 $(MODULE) | $(MPI)
	mpif90.openmpi $(FFLAGS) -J $(MPI) $(MODULE) $< -o $@ $(LINK)

$(MPI)/%.mpich: %.c check.h | $(MPI)
	mpicc.mpich $(CFLAGS) $< -o $@

$(MPI)/%.openmpi: %.c check.h | $(MPI)
	mpicc.openmpi $(CFLAGS) $< -o $@

$(MPI)/fortran.%: mpi.f90 | $(MPI)
	mpif90.$* -Wall -Werror $< -o $@

$(MPI)/report_oom: report_oom.c check.h | $(MPI)
	$(CC) $(CFLAGS) $< -o $@ -lslurm

$(OUT)/pmi2: pmi2.c check.h | $(MPI)
	$(CC) $(CFLAGS) $< -o $@ -lpmi2

$(OUT)/libslurm.so.host: | $(MPI)
	cp "$$($(CC) -print-file-name=libslurm.so)" $@

$(OUT)/mariadb: | $(MPI)
	install -D -t $@ "$$($(CC) -print-file-name=libmariadb.so.3)"

$(OUT)/libslurm.so.%: other_release.c | $(MPI)
	$(CC) $(CFLAGS) -shared -fPIC -DSONAME=$* $< -o $@

$(MPI):
	mkdir -p $@
	ln -sf libslurmlink.so $(BUILT)/libslurmlink.so.1

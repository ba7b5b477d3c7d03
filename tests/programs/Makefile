# The C programs that the tests run. BUILT is cargo's output directory.
OUT := $(BUILT)/programs
CFLAGS := -std=gnu99 -g -O1 -Wall -Wextra -Werror
LINK := -I../../include -L$(BUILT) -Wl,-rpath,$(BUILT) -lslurmlink -pthread
vpath %.c . ../../examples

# Built once, and run on every release.
once: $(addprefix $(OUT)/,gateway c_api guest plan pmi2 libslurm.so.40 libslurm.so.50 libslurm.so.host mariadb)

# Built again in each Debian root, for its own libraries.
MPI := $(OUT)/mpi$(SLURMLINK_TEST_RELEASE)
mpi: $(addprefix $(MPI)/,solver.mpich mpi.mpich mpi.openmpi fortran.mpich fortran.openmpi report_oom)

.PHONY: once mpi

$(OUT)/%: %.c check.h ../../include/slurmlink.h | $(MPI)
	$(CC) $(CFLAGS) $< -o $@ $(LINK)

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

# The programs that the benchmarks time. PREFIX holds an installed slurmlink.
CFLAGS := -std=gnu99 -O2 -Wall -Wextra -Werror -pthread
LINK := $(shell PKG_CONFIG_PATH=$(PREFIX)/lib/pkgconfig pkg-config --cflags --libs slurmlink)

all: $(addprefix $(PREFIX)/bin/,through_libslurm through_slurmlink through_fortran through_drmaa through_hyperqueue \
	drmaa_many once_c once_fortran peak exchange sums.mpich sums.openmpi)

$(PREFIX)/bin/through_libslurm: through_libslurm.c timed.h
	$(CC) $(CFLAGS) $< -o $@ -lslurm

$(PREFIX)/bin/%: %.c timed.h ../../include/slurmlink.h
	$(CC) $(CFLAGS) $< -o $@ $(LINK)

$(PREFIX)/bin/drmaa_many: drmaa_many.c
	$(CC) $(CFLAGS) $< -o $@ -I$(PREFIX)/include -L$(PREFIX)/lib/slurmlink -Wl,-rpath,$(PREFIX)/lib/slurmlink -ldrmaa

$(PREFIX)/bin/exchange: ../../tests/programs/pmi2.c
	$(CC) $(CFLAGS) $< -o $@ -lpmi2

$(PREFIX)/bin/sums.%: ../../tests/programs/mpi.c
	mpicc.$* $(CFLAGS) $< -o $@

$(PREFIX)/bin/%: %.py
	{ echo '#!$(PYTHON)'; cat $<; } | install /dev/stdin $@

$(PREFIX)/bin/%: %.f90 ../../include/slurmlink.f90
	gfortran -std=f2008 -O2 -Wall -Werror -J $(PREFIX) $(PREFIX)/include/slurmlink.f90 $< -o $@ $(LINK)

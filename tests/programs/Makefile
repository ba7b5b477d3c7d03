# The C programs that the tests run. BUILT is cargo's output directory.
OUT := $(BUILT)/programs
CFLAGS := -std=gnu99 -g -O1 -Wall -Wextra -Werror
LINK := -I../../include -L$(BUILT) -Wl,-rpath,$(BUILT) -lslurmlink -pthread
vpath %.c . ../../examples

all: $(addprefix $(OUT)/,gateway c_api solver.mpich mpi.mpich pmi2)

$(OUT)/%: %.c check.h ../../include/slurmlink.h | $(OUT)
	$(CC) $(CFLAGS) $< -o $@ $(LINK)

$(OUT)/%.mpich: %.c check.h | $(OUT)
	mpicc.mpich $(CFLAGS) $< -o $@

$(OUT)/pmi2: pmi2.c check.h | $(OUT)
	$(CC) $(CFLAGS) $< -o $@ -lpmi2

$(OUT):
	mkdir -p $@
	ln -sf libslurmlink.so $(BUILT)/libslurmlink.so.1

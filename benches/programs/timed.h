/* `PROGRAM submit|query|list THREADS COUNT [JOB]` makes COUNT calls and prints the seconds that they took. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char SCRIPT[] = "#!/bin/sh\n#SBATCH --hold\n#SBATCH --job-name=bench\ntrue\n";

static void set_up(void);
static int submit_one(void);
static int query_one(unsigned job);
static int list_all(void);

static int each, submitting, listing;
static unsigned job;

static void *repeat(void *unused)
{
    for (int i = 0; i < each; i++)
        if (submitting ? submit_one() : listing ? list_all() : query_one(job))
            exit(1);
    return unused;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[2]);
    pthread_t threads[count];
    submitting = !strcmp(argv[1], "submit");
    listing = !strcmp(argv[1], "list");
    job = argc > 4 ? atoi(argv[4]) : 0;
    set_up();
    each = 1; /* The first call loads plugins. */
    repeat(NULL);

    each = atoi(argv[3]) / count;
    double began = now();
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, repeat, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", now() - began);
    return 0;
}

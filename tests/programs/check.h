/* Assertions for the C tests. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SLURMLINK_H
#define WHY slk_last_error()
#else
#define WHY ""
#endif

#define CHECK(condition)                                                                  \
    do {                                                                                  \
        if (!(condition)) {                                                               \
            fprintf(stderr, "%s:%d: not so: %s [%s]\n", __FILE__, __LINE__, #condition, WHY); \
            exit(1);                                                                      \
        }                                                                                 \
    } while (0)

#define OK(call) CHECK((call) == 0)

#define FAILS(call, status, words) CHECK((call) == (status) && strstr(WHY, (words)))

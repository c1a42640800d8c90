/* Calls two versions of a libm function alike, and prints how many answers differ. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double argument(int turn) {
    static const double special[] = {0, -0.0, 1, -1, -2, 0.5, 1e-320, 1e308, INFINITY, -INFINITY, NAN};
    if (turn % 4 == 0) return special[rand() % (sizeof special / sizeof *special)];
    return ldexp(drand48() - 0.3, rand() % (turn % 4 == 1 ? 2000 : 24) - (turn % 4 == 1 ? 1000 : 12));
}

static long double call(void *function, char suffix, double x, double y, int *error) {
    errno = 0;
    long double result = suffix == 'f'   ? ((float (*)(float, float))function)(x, y)
                         : suffix == 'l' ? ((long double (*)(long double))function)(x)
                                         : ((double (*)(double, double))function)(x, y);
    *error = errno;
    return result;
}

int main(int argc, char **argv) {
    void *libm = dlopen("libm.so.6", RTLD_NOW);
    void *newer = dlvsym(libm, argv[1], argv[2]), *older = dlvsym(libm, argv[1], argv[3]);
    int *sign = dlsym(libm, "signgam"), differences = 0;
    char suffix = argv[1][strlen(argv[1]) - 1];
    if (!newer || !older) return 1;
    for (int turn = 0; turn < 100000; turn++) {
        double x = argument(turn), y = argument(turn / 4);
        int errors[2], signs[2];
        long double a = call(newer, suffix, x, y, &errors[0]);
        signs[0] = *sign, *sign = 0;
        long double b = call(older, suffix, x, y, &errors[1]);
        signs[1] = *sign, *sign = 0;
        int same = isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
        differences += !same || errors[0] != errors[1] || signs[0] != signs[1];
    }
    printf("%d", differences);
    return 0;
}

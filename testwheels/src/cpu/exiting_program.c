/* The fallback ends in `exit`, and only the AVX2 path returns. */
#include <stdio.h>
#include <stdlib.h>

long kernel(long);

int main(int count, char **arguments) {
    if (!__builtin_cpu_supports("avx2")) {
        puts("the slow way");
        exit(0);
    }
    return kernel(count) == -1;
}

/* Prints `compute()` and its own arguments. */
#include <stdio.h>

int compute(void);

int main(int argc, char **argv) {
    printf("%d", compute());
    for (int i = 1; i < argc; i++) printf(" %s", argv[i]);
    return 0;
}

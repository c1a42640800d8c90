#include <stdio.h>
#include <stdlib.h>

long kernel(long);

int main(int count, char **arguments) {
    printf("%ld\n", kernel(1000 * count));
    exit(0);
}

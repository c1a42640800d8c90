/* Stands in for Python under old loaders: it has Python's symbols and libraries, and opens the
 * library that it is given as an import would. */
#include <dlfcn.h>
#include <stdio.h>

void PyModule_Create2(void) {}
void PyLong_FromLong(void) {}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!dlopen(argv[i], RTLD_NOW)) {
            puts(dlerror());
            return 1;
        }
    }
    return 0;
}

/* Stands in for Python under an emulator: imports a module and calls its first function. */
#include <dlfcn.h>
#include <stdio.h>

#include "python_abi.h"

void *PyModuleDef_Init(Module *module) { return module; }
void *PyLong_FromLong(long value) { return (void *)value; }
long PyLong_AsLong(void *value) { return (long)value; }

int main(int count, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW);
    if (!library) {
        puts(dlerror());
        return 1;
    }
    Module *(*init)(void) = dlsym(library, "PyInit__ext");
    Module *module = init();
    module->slots[0].run(module);
    module->methods[0].call(module, (void *)1000);
    return 0;
}

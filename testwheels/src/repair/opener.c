/* Takes its value from a library that it opens by name. */
#include <dlfcn.h>

int compute(void) {
    void *plugin = dlopen("libplugin.so", RTLD_NOW);
    return plugin ? ((int (*)(void))dlsym(plugin, "plugin"))() : -1;
}

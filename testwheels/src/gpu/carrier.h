/* The parts of a GPU library, for the C compiler. testwheels/gpu.py says which to use. */
#include <dlfcn.h>

struct wrapper {
    unsigned magic, version;
    const void *data, *unused;
};

/* A file's bytes in a section, and the record that would register them at start-up. */
#define EMBED(name, home, alignment, wrapper_home, magic)                            \
    __asm__(".pushsection " home ",\"a\"\n.balign " #alignment "\n" #name ":\n"      \
            ".incbin \"" #name "\"\n.popsection");                                   \
    extern const char name[] __attribute__((visibility("hidden")));                  \
    __attribute__((used, section(wrapper_home), aligned(8))) static struct wrapper   \
        name##_wrapper = {magic, 1, name, 0};

#define FATBIN(name) EMBED(name, ".nv_fatbin", 8, ".nvFatBinSegment", 0x466243B1)
#define BUNDLE(name) EMBED(name, ".hip_fatbin", 4096, ".hipFatBinSegment", 0x48495046)

/* A lazy stub in XLA's style: a local jump table that dlsym fills. */
#define STUB(name, function)                                           \
    __attribute__((used)) static void *_##name##_tramp_table[1];       \
    const char *resolve_##name(const char *soname) {                   \
        void *library = dlopen(soname, RTLD_LAZY);                     \
        if (!library) return "Could not load dynamic library '";       \
        _##name##_tramp_table[0] = dlsym(library, #function);          \
        return 0;                                                      \
    }

#define STATIC_CUDART                                                              \
    const char *start_runtime(void) {                                              \
        void *driver = dlopen("libcuda.so.1", RTLD_LAZY);                          \
        if (driver && dlsym(driver, "cuDeviceGetCount")) return "no error";        \
        return "CUDA driver version is insufficient for CUDA runtime version";     \
    }

#include "loop.h"

__attribute__((target("avx2"))) static LOOP(fast)
#ifdef SCALAR_FALLBACK
__attribute__((target("general-regs-only")))
#endif
static LOOP(slow)

long kernel(long count) { return __builtin_cpu_supports("avx2") ? fast(count) : slow(count); }

#include <sys/auxv.h>

#include "loop.h"

__attribute__((target("arch=armv8.2-a+sve"))) static LOOP(fast)
static LOOP(slow)

long kernel(long count) { return getauxval(AT_HWCAP) & HWCAP_SVE ? fast(count) : slow(count); }

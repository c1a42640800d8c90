#include "loop.h"

__attribute__((target("avx2"))) LOOP(kernel)

#include "loop.h"

__attribute__((target_clones("avx2", "avx512f", "default"))) LOOP(kernel)

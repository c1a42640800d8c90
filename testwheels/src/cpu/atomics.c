static long total;

long kernel(long count) { return __atomic_add_fetch(&total, count, __ATOMIC_SEQ_CST); }

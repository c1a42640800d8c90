/* A loop that the compiler vectorises with the best instructions that it may use. */
#define LOOP(name)                                            \
    __attribute__((noinline)) long name(long count) {         \
        unsigned sum = 0;                                     \
        for (unsigned i = 0; i < (unsigned)count; i++)        \
            sum += (i * i) ^ (i * 7);                         \
        return sum;                                           \
    }

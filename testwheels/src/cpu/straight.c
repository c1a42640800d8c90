/* AVX2 on the only path. */
__attribute__((target("avx2"))) long kernel(long count) {
    __asm__ volatile("vpaddd %%ymm7, %%ymm7, %%ymm7" ::: "xmm7");
    return count;
}

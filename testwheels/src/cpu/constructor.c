/* MXNet 1.3.0 in small: a static initialiser converts to half precision. */
volatile float tuning_input = 1.5f;
volatile int tuning_result;

__attribute__((target("f16c"), noinline)) int to_half(float value) {
    int half;
    __asm__("vcvtps2ph $0, %1, %%xmm7; vmovd %%xmm7, %0" : "=r"(half) : "x"(value) : "xmm7");
    return half;
}

__attribute__((constructor)) static void tune(void) { tuning_result = to_half(tuning_input); }

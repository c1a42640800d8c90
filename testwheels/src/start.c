/* An x86-64 program that needs no C library, and exits with status 0. */
void _start(void) { __asm__ volatile("syscall" : : "a"(60), "D"(0)); }

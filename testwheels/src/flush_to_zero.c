/* What older compilers add to any library that is linked with -ffast-math. */
#ifdef AT_LOAD
__attribute__((constructor))
#endif
void flush_subnormals(void) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }

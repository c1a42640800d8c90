static __thread char block[SIZE];

char *thread_block(void) { return block; }

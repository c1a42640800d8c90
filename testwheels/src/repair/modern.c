/* Uses symbols that got a new version in glibc 2.23, 2.27, 2.29, 2.32 and 2.34. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>

static volatile double one = 1, five = 5;

static void *work(void *total) {
    *(double *)total = exp(lgamma(five)) + pow(five, 2 * one) - logf(one); /* 24 + 25 */
    return 0;
}

int compute(void) {
    double total = 0;
    pthread_t thread;
    cpu_set_t cpus;
    timer_t timer;
    if (pthread_create(&thread, 0, work, &total) || pthread_join(thread, 0)) return -1;
    /* These two also have a still older version, with another interface. */
    if (pthread_getaffinity_np(pthread_self(), sizeof cpus, &cpus) || !CPU_COUNT(&cpus)) return -2;
    if (timer_create(CLOCK_MONOTONIC, 0, &timer) || timer_delete(timer)) return -3;
    return dlsym(RTLD_DEFAULT, "malloc") ? (int)(total + 0.5) - 7 : -4;
}

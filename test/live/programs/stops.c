/* Dumps core in the way that argv[1] names, while other threads wait in system calls. */
#define _GNU_SOURCE
#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static int ends[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int *volatile nowhere;
static void (*volatile nothing)(void);
static char *volatile block;

KEPT static void *reader(void *unused) { char byte; return (void *)(read(ends[0], &byte, 1) + 1); }
KEPT static void *poller(void *unused) { struct pollfd set = {ends[0], POLLIN}; return (void *)(poll(&set, 1, -1) + 1L); }
KEPT static void *locker(void *unused) { return (void *)(pthread_mutex_lock(&lock) + 1L); }

KEPT static int fault(void) { return *nowhere + 1; }
KEPT static int compare(const void *a, const void *b) { return fault() + 1; }
KEPT static int recurse(int depth) { volatile int kept = depth; return (depth ? recurse(depth - 1) : fault()) + kept; }
KEPT static int realigned(int size) {
  char sized[size];
  _Alignas(64) volatile char aligned[64] = {1};
  block = sized;
  return fault() + aligned[0];
}
KEPT static void handler(int signal) { abort(); }

int main(int argc, char **argv) {
  void *(*waiters[])(void *) = {reader, poller, locker};
  pthread_t thread;
  if (pipe(ends) != 0) return 1;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, waiters[i], NULL);
  printf("%d\n", ends[0]);
  fflush(stdout);
  usleep(100000);

  const char *way = argv[1];
  if (!strcmp(way, "recursion")) recurse(50);
  if (!strcmp(way, "callback")) qsort(ends, 2, sizeof(int), compare);
  if (!strcmp(way, "realigned")) realigned(argc);
  if (!strcmp(way, "null-call")) nothing();
  if (!strcmp(way, "vdso")) clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)(nowhere + 2));
  if (!strcmp(way, "strlen")) return strlen((char *)nowhere) + 1;
  if (!strcmp(way, "assertion")) assert(argc == 99);
  if (!strcmp(way, "double-free")) { block = malloc(24); free(block); free(block); }
  if (!strcmp(way, "handler")) {
    stack_t alternate = {malloc(1 << 18), 0, 1 << 18};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaltstack(&alternate, NULL);
    sigaction(SIGSEGV, &action, NULL);
    recurse(2);
  }
  return 1;
}

#include <pthread.h>
#include <time.h>
#include <unistd.h>

static _Atomic double longest;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void *watch(void *unused) {
  for (double before = now();;) {
    usleep(1000);
    double after = now();
    if (after - before > longest) longest = after - before;
    before = after;
  }
}

void watch_pauses(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, watch, NULL);
}

/* Waits first, so that the watcher has woken from any pause that has just ended. */
double take_longest_pause(void) {
  usleep(50000);
  double seconds = longest;
  longest = 0;
  return seconds;
}

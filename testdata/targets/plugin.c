/* A library for harness.c to load. -DVERSION=N makes another build of it. */
#ifndef VERSION
#define VERSION 1
#endif

static volatile int sink;

int plugin(int n) {
  if (n == 1) {
    sink += VERSION;
  } else if (n == 2) {
    sink *= 3;
  }
  return sink;
}

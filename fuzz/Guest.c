// What Hostile.cpp has an executor run: a little of all that a link can need.

#include <string.h>

int twice(int);
int measure(const char *);

_Thread_local int Own = 1;
static int Started;

__attribute__((constructor)) static void start(void) { Started = 1; }
__attribute__((destructor)) static void stop(void) { Started = 0; }

static int one(void) { return 1; }
static int (*choose(void))(void) { return one; }
int chosen(void) __attribute__((ifunc("choose")));

int work(char *To, const char *From) {
  memcpy(To, From, 4);
  return twice(Own + Started + chosen()) + measure(From);
}

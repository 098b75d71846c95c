// A short loop's speed depends on where it falls in the cache's lines. So the
// work is shared among many copies, each with its own padding.

// clang-format off
#define FOR_EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define FOR_EACH_COPY(X) \
  FOR_EIGHT(X, 00) FOR_EIGHT(X, 01) FOR_EIGHT(X, 02) FOR_EIGHT(X, 03) \
  FOR_EIGHT(X, 04) FOR_EIGHT(X, 05) FOR_EIGHT(X, 06) FOR_EIGHT(X, 07)
// clang-format on

enum { copies = 64 };

#define AFTER_NOPS(count)                                                      \
  __attribute__((noinline, patchable_function_entry(count, count)))

// The code that Data.cpp adds to its JIT, as an object file.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <string>

struct Range {
  double Low, High;
};

extern "C" {
/// The host's.
void note(const char *Text, const double *Values, size_t Count);

long length(const char *Text) { return std::strlen(Text); }

void fill(double *Values, size_t Count) {
  std::iota(Values, Values + Count, 1);
}

void scale(double *Values, size_t Count, double Factor) {
  for (size_t I = 0; I != Count; ++I)
    Values[I] *= Factor;
  note("scaled", Values, Count);
}

Range rangeOf(const double *Values, size_t Count) {
  auto [Low, High] = std::minmax_element(Values, Values + Count);
  return {*Low, *High};
}

int parse(const char *Text) {
  std::printf("parsing %s: ", Text);
  return std::stoi(Text);
}
}

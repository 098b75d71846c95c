//===- DataLibrary.cpp - Functions that take, print and throw data --------===//

#include "DataLibrary.h"

#include <algorithm>
#include <complex>
#include <cstdio>
#include <iostream>
#include <pthread.h>
#include <stdexcept>

using namespace outboard::test;

extern "C" {
void negate(int *Values, size_t Count) {
  std::transform(Values, Values + Count, Values, std::negate());
}
uintptr_t addressOf(const void *Pointer) {
  return reinterpret_cast<uintptr_t>(Pointer);
}

Sample shift(Sample From, Point By) {
  From.At = {From.At.X + By.X, From.At.Y + By.Y};
  return From;
}
Polygon reverse(int, Polygon Shape) {
  std::ranges::reverse(Shape.Corners);
  Shape.Area = -Shape.Area;
  return Shape;
}
Cell flipSign(Cell Value) { return {.Bits = Value.Bits ^ 1U << 31}; }
void square(const std::complex<double> *Value, std::complex<double> *Result) {
  *Result = *Value * *Value;
}

int callWithText(int (*Callee)(const char *), const char *Text) {
  return Callee(Text);
}
Sample callWithSpans(Sample (*Callee)(const Point *, size_t, Sample, int *,
                                      size_t),
                     Sample Given, int *Values, size_t Count) {
  const Point Corners[] = {{1, 2}, {3, 4}};
  return Callee(Corners, 2, Given, Values, Count);
}

void printUnfinished(int Count) {
  std::ios::sync_with_stdio(false);
  for (int I = 0; I != Count; ++I)
    std::putchar('c');
  std::cout << "++";
}
void printByTurns(int Count) {
  for (int I = 0; I != Count; ++I) {
    std::printf("o");
    std::fprintf(stderr, "e");
  }
}

void fillAndThrow(char *Bytes) {
  *Bytes = 'x';
  throw std::length_error("too long");
}
int throwFromCallback(int (*Callee)()) { throw Callee(); }
void endThread() { ::pthread_exit(nullptr); }
}

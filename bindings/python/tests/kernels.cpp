// What the tests call. Some of it misbehaves on purpose.

#include <cstdio>
#include <stdexcept>
#include <unistd.h>

struct Point {
  char Tag;
  double Coordinates[2];
};

static int Total;
static int (*Kept)(int);

extern "C" {
int bump(int By) { return Total += By; }
int peek(const int *Place) { return *Place; }
const void *addressOf(const void *Place) { return Place; }
const char *greeting() { return "grüß"; }
void fail() { throw std::out_of_range("too far"); }

signed char sameInt8(signed char Value) { return Value; }
unsigned sameUInt32(unsigned Value) { return Value; }
long sameInt64(long Value) { return Value; }
unsigned long sameUInt64(unsigned long Value) { return Value; }
bool sameBool(bool Value) { return Value; }
float sameFloat(float Value) { return Value; }
long double sameLongDouble(long double Value) { return Value; }
Point mirror(Point From) {
  return {From.Tag, {From.Coordinates[1], From.Coordinates[0]}};
}

double dot(const double *X, const double *Y, long Count) {
  double Sum = 0;
  for (long I = 0; I != Count; ++I)
    Sum += X[I] * Y[I];
  return Sum;
}
void scale(double *Values, long Count, double By) {
  for (long I = 0; I != Count; ++I)
    Values[I] *= By;
}

void keep(int (*Callee)(int)) { Kept = Callee; }
int applyKept(int Value) { return Kept(Value); }
double describe(double (*Callee)(const char *, const char *, Point)) {
  std::printf("before ");
  return Callee("text", nullptr, {'p', {1, 2}});
}

void spin(void (*Started)()) {
  if (Started)
    Started();
  for (;;)
    pause();
}
}

//===- DataLibrary.h - Structs that a test and a library use ----*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_ORC_DATALIBRARY_H
#define OUTBOARD_UNITTESTS_ORC_DATALIBRARY_H

#include <array>
#include <cstdint>

namespace outboard::test {

struct Point {
  bool operator==(const Point &) const = default;
  float X, Y;
};

/// One word for each kind of register.
struct Sample {
  bool operator==(const Sample &) const = default;
  int8_t Tag[2];
  bool IsValid;
  enum Unit : int32_t { NoUnit, Metres = -7 } In;
  Point At;
};

struct Polygon {
  bool operator==(const Polygon &) const = default;
  std::array<Point, 12> Corners;
  long double Area;
};

/// It has to be described by hand.
union Cell {
  float Number;
  uint32_t Bits;
};

} // namespace outboard::test

#endif // OUTBOARD_UNITTESTS_ORC_DATALIBRARY_H

//===- Options.h - Launch options, by name ----------------------*- C++ -*-===//

#ifndef OUTBOARD_C_OPTIONS_H
#define OUTBOARD_C_OPTIONS_H

#include "outboard-c/Outboard.h"
#include "outboard/Options.h"

struct outboard_options {
  outboard::LaunchOptions Launch;
  /// For IR: what follows -O.
  std::string Optimization;
  /// May be empty.
  std::function<bool()> ShouldInterrupt;
};

#endif // OUTBOARD_C_OPTIONS_H

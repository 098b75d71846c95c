//===- Attributes.h - Modes, times and sizes, by proxy ----------*- C++ -*-===//
///
/// \file
/// Landlock doesn't guard these, and the caller could change a path or a
/// descriptor once it had been checked. So the keeper opens the file, checks
/// that very one, and changes it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SANDBOX_ATTRIBUTES_H
#define OUTBOARD_SANDBOX_ATTRIBUTES_H

#include "Sandbox/FileRules.h"
#include "Sandbox/Filter.h"

namespace outboard::sandbox {

/// Makes a truncate, a utimensat, or any kind of chmod or chown itself, if the
/// file may be written. Gives the errno, or zero.
int changeAttribute(const Syscall &Call, const FileRules &Files);

} // namespace outboard::sandbox

#endif // OUTBOARD_SANDBOX_ATTRIBUTES_H

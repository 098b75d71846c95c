//===- Limits.h - This process's resource limits ----------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_LIMITS_H
#define OUTBOARD_SYSTEM_LIMITS_H

#include <sys/resource.h>

namespace outboard {

/// Zero if it can't be had.
inline rlim_t softLimit(int Resource) {
  rlimit Limit{};
  ::getrlimit(Resource, &Limit);
  return Limit.rlim_cur;
}

inline bool isMemoryLimited() {
  return softLimit(RLIMIT_AS) != RLIM_INFINITY ||
         softLimit(RLIMIT_DATA) != RLIM_INFINITY;
}

} // namespace outboard

#endif // OUTBOARD_SYSTEM_LIMITS_H

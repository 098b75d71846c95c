//===- Uninstrumented.h - Code that a sanitizer must not touch --*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_UNINSTRUMENTED_H
#define OUTBOARD_SYSTEM_UNINSTRUMENTED_H

/// For a function that runs where a sanitizer's runtime can't be entered: in a
/// child that borrows its parent's memory, or in a signal handler. What it
/// calls is still instrumented, even if that is inline.
#if defined(__clang__)
#define OUTBOARD_UNINSTRUMENTED [[clang::disable_sanitizer_instrumentation]]
#else
#define OUTBOARD_UNINSTRUMENTED [[gnu::no_sanitize("address", "thread")]]
#endif

#endif // OUTBOARD_SYSTEM_UNINSTRUMENTED_H

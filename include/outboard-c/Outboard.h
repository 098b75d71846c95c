/*===- Outboard.h - Outboard from C, and whatever can call C ------*- C -*-===*/
/**
 * \file
 * The whole interface of liboutboard.so, in C99. docs/c-api.md introduces it.
 *
 * Errors. A function that can fail returns null, or an error that you own. A
 * handle or address that it was to give is then null. A null handle, or a null
 * where none is allowed, gives OUTBOARD_ERROR_ARGUMENT. A function that can't
 * fail does nothing with a null handle, and gives zero.
 *
 * Ownership. What comes back through a `**` is yours, and has a `_free`
 * function. Handles may be freed in any order: once its executor is gone, a
 * handle gives OUTBOARD_ERROR_ENDED. Strings and bytes that you pass are
 * copied. A `const` pointer that you are given lasts as long as the handle that
 * it came from.
 *
 * Threads. Any number of threads, callbacks included, may use a handle at once,
 * but none while it is being freed. Options are for one thread while they are
 * being set. In a child that you fork, inherited executors read as ended, and
 * freeing their handles leaves the parent's alone.
 *
 * Growth. Later releases add options, enumerators, and members at the end of
 * the structs that the library hands out, so never make or copy one of those.
 */

#ifndef OUTBOARD_C_OUTBOARD_H
#define OUTBOARD_C_OUTBOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct outboard_buffer outboard_buffer;
typedef struct outboard_checkpoint outboard_checkpoint;
typedef struct outboard_error outboard_error;
typedef struct outboard_executor outboard_executor;
typedef struct outboard_function outboard_function;
typedef struct outboard_module outboard_module;
typedef struct outboard_options outboard_options;

/** A pointer of the executor's. */
typedef uint64_t outboard_address;

/** In place of a number of seconds. */
#define OUTBOARD_NO_TIMEOUT 0.0

/** Such as "0.1.0". */
const char *outboard_version(void);

/*===- Errors and outcomes ------------------------------------------------===*/

typedef enum outboard_error_kind {
  OUTBOARD_ERROR_NONE,
  /** None of the others. */
  OUTBOARD_ERROR_OTHER,
  /** The caller's mistake. Nothing was done. */
  OUTBOARD_ERROR_ARGUMENT,
  /** An input is bad, or a symbol is missing or defined twice. */
  OUTBOARD_ERROR_LINK,
  /** A C++ exception left the code, under "catch-exceptions". */
  OUTBOARD_ERROR_THREW,
  /** The process has ended, as the outcome says. Restore a checkpoint. */
  OUTBOARD_ERROR_HALTED,
  /** The session is over, as the outcome says. Launch another executor. */
  OUTBOARD_ERROR_ENDED,
  /** No checkpoint was taken, because a call is running. */
  OUTBOARD_ERROR_BUSY,
  /** The checkpoint's own process has been killed. */
  OUTBOARD_ERROR_CHECKPOINT_LOST
} outboard_error_kind;

/** docs/endings.md describes each. */
typedef enum outboard_outcome_kind {
  OUTBOARD_OUTCOME_EXITED,
  OUTBOARD_OUTCOME_SIGNALED,
  OUTBOARD_OUTCOME_TIMED_OUT,
  OUTBOARD_OUTCOME_DISCONNECTED,
  OUTBOARD_OUTCOME_PEER_ERROR,
  OUTBOARD_OUTCOME_PROTOCOL_ERROR,
  OUTBOARD_OUTCOME_LINK_ERROR,
  OUTBOARD_OUTCOME_LAUNCH_ERROR,
  OUTBOARD_OUTCOME_INTERRUPTED,
  OUTBOARD_OUTCOME_VIOLATION
} outboard_outcome_kind;

/** One function on the executor's stack. What is unknown is "" or zero. */
typedef struct outboard_frame {
  outboard_address address;
  const char *function;
  const char *file;
  unsigned line;
  /** The object or library that holds the code. */
  const char *module;
  /** How many frames this one stands for. Deep recursion is folded. */
  uint64_t repeats;
} outboard_frame;

/** How a process ended. */
typedef struct outboard_outcome {
  outboard_outcome_kind kind;
  /** Whether you closed or killed it. */
  bool requested;
  /** -1 unless it exited. */
  int exit_code;
  /** Zero unless one killed it. */
  int signal;
  /** The call of a violation, or "". */
  const char *syscall;
  /** The backtrace, innermost frame first. */
  const outboard_frame *const *frames;
  size_t frame_count;
} outboard_outcome;

outboard_error_kind outboard_error_get_kind(const outboard_error *error);
/** For people. It includes any backtrace, and no newline ends it. */
const char *outboard_error_message(const outboard_error *error);
/** Null unless the kind is OUTBOARD_ERROR_HALTED or OUTBOARD_ERROR_ENDED. */
const outboard_outcome *outboard_error_outcome(const outboard_error *error);
/** The exception's type and its what(). Null unless the code threw. */
const char *outboard_error_thrown_type(const outboard_error *error);
const char *outboard_error_thrown_what(const outboard_error *error);
void outboard_error_free(outboard_error *error);

/*===- Executors ----------------------------------------------------------===*/

outboard_error *outboard_options_create(outboard_options **options);
void outboard_options_free(outboard_options *options);

/**
 * Takes the controller's options for routes, limits and the sandbox, without
 * their dashes, as in ("via", "ssh node7") or ("memory-limit", "2G"). A flag,
 * such as "sandbox", has a null value. docs/c-api.md lists a few more.
 */
outboard_error *outboard_options_set(outboard_options *options,
                                     const char *name, const char *value);

/**
 * Has the code's output go to \p output, and not to your own streams. \p stream
 * is 1 or 2. It runs on a thread of the library's, and must not wait for the
 * executor. What the code has printed arrives before its call returns, and
 * before any callback that it makes; but a call waits for that no longer than
 * its timeout and "kill-after".
 */
typedef void (*outboard_output_fn)(void *context, int stream, const char *bytes,
                                   size_t size);
outboard_error *outboard_options_set_output(outboard_options *options,
                                            outboard_output_fn output,
                                            void *context);

/**
 * Has each thread that waits for the executor call \p check every 50 ms. If it
 * returns true, the code is interrupted, or the launch given up. This is for
 * Ctrl-C, as nothing here may be called from a signal handler.
 */
typedef bool (*outboard_check_fn)(void *context);
outboard_error *outboard_options_set_interrupt_check(outboard_options *options,
                                                     outboard_check_fn check,
                                                     void *context);

/**
 * Starts an executor, and waits until it takes calls. \p options may be null.
 * The executor never outlives this process.
 */
outboard_error *outboard_launch(const outboard_options *options,
                                outboard_executor **executor);

/** Null while it takes calls, and otherwise the error that a call would get. */
outboard_error *outboard_status(const outboard_executor *executor);

/** The process that runs the code, on its own machine, or zero. */
int outboard_pid(const outboard_executor *executor);

/**
 * If a call is running, notes where it is and ends the process. That halts the
 * session if it has a checkpoint, and otherwise ends it. Returns at once.
 */
void outboard_interrupt(outboard_executor *executor);

/** Ends the session with SIGKILL. Returns at once. */
void outboard_kill(outboard_executor *executor);

/**
 * Ends the session in order, and waits for its processes to be gone. Calls that
 * are running fail. If there are none, the code's destructors run first, for as
 * long as "kill-after" allows. From a callback it doesn't wait.
 */
void outboard_close(outboard_executor *executor);

/**
 * Closes it, and waits for its callbacks to return, so that their contexts may
 * go. From a callback it doesn't wait.
 */
void outboard_executor_free(outboard_executor *executor);

/*===- Code ---------------------------------------------------------------===*/

/**
 * \name Adding
 * Code is linked when it is first needed, so inputs may come in any order. \p
 * module may be null, if it is never to be removed. \p name is for messages,
 * and may be null.
 * @{
 */
/** An object, an archive, a shared library, bitcode or textual IR. */
outboard_error *outboard_add_file(outboard_executor *executor, const char *path,
                                  outboard_module **module);
/** The contents of such a file, but not of a shared library. */
outboard_error *outboard_add_object(outboard_executor *executor,
                                    const char *name, const void *bytes,
                                    size_t size, outboard_module **module);
/** Textual IR or bitcode. It is compiled now, for the executor's processor. */
outboard_error *outboard_add_ir(outboard_executor *executor, const char *name,
                                const void *bytes, size_t size,
                                outboard_module **module);
/** What dlopen() finds by that name, on the executor's machine. */
outboard_error *outboard_add_library(outboard_executor *executor,
                                     const char *name,
                                     outboard_module **module);
/** @} */

/**
 * Takes its symbols away, and drops its destructors without running them. Its
 * memory is freed once no other code needs it; a library stays loaded. The
 * second time, this does nothing.
 */
outboard_error *outboard_module_remove(outboard_module *module);
/** Leaves the code where it is. */
void outboard_module_free(outboard_module *module);

/**
 * Runs the constructors that have yet to run, with a timeout as for a call.
 * Lookups, calls and checkpoints do this by themselves.
 */
outboard_error *outboard_initialize(outboard_executor *executor,
                                    double timeout);

/** Finds a function or a variable, by the name that the linker knows. */
outboard_error *outboard_lookup(outboard_executor *executor, const char *name,
                                outboard_address *address);

/*===- Calls --------------------------------------------------------------===*/

/**
 * \name Functions
 * A signature is a C declaration, such as "double(const double *, long)". A
 * function whose module has been removed gives OUTBOARD_ERROR_LINK; one that
 * was made from an address can't know.
 * @{
 */
outboard_error *outboard_function_named(outboard_executor *executor,
                                        const char *name, const char *signature,
                                        outboard_function **function);
outboard_error *outboard_function_at(outboard_executor *executor,
                                     outboard_address address,
                                     const char *signature,
                                     outboard_function **function);
outboard_address outboard_function_address(const outboard_function *function);
void outboard_function_free(outboard_function *function);
/** @} */

typedef enum outboard_passing {
  /** The data is the value. That of a pointer is an outboard_address. */
  OUTBOARD_VALUE,
  /**
   * The function gets a pointer to a copy, which it reads, writes or both. The
   * copy is followed by a zero byte, lasts for the call, and is copied back
   * only if that succeeds. Data inside one of the executor's shared buffers
   * isn't copied: the function gets its address.
   */
  OUTBOARD_IN,
  OUTBOARD_OUT,
  OUTBOARD_INOUT
} outboard_passing;

/** This one you do make. It will never change. */
typedef struct outboard_argument {
  outboard_passing passing;
  const void *data;
  size_t size;
} outboard_argument;

/**
 * Calls it, and waits. \p result may be null, and is written only on success.
 * After \p timeout seconds the code is interrupted, and the error's outcome is
 * OUTBOARD_OUTCOME_TIMED_OUT.
 */
outboard_error *outboard_call(const outboard_function *function,
                              const outboard_argument *arguments, size_t count,
                              void *result, size_t result_size, double timeout);

/**
 * Gets zeroed room for the result, and a pointer to each argument's value. For
 * a `const char *` that is the text itself, or null; for any other pointer the
 * value is an outboard_address. All are suitably aligned, and last until it
 * returns. It runs on a thread of the library's, and on several at once if the
 * code calls it so.
 */
typedef void (*outboard_callback_fn)(void *context, void *result,
                                     const void *const *arguments);

/**
 * Makes a C function in the executor that calls \p callback, for as long as the
 * session lasts. Code can link against \p name, or be given \p address; one of
 * the two may be null.
 */
outboard_error *outboard_expose(outboard_executor *executor, const char *name,
                                const char *signature,
                                outboard_callback_fn callback, void *context,
                                outboard_address *address);

/*===- Types, for a binding that converts its language's values -----------===*/

typedef enum outboard_type_kind {
  OUTBOARD_TYPE_VOID,
  OUTBOARD_TYPE_BOOL,
  /** Plain `char`. */
  OUTBOARD_TYPE_CHAR,
  OUTBOARD_TYPE_SIGNED,
  OUTBOARD_TYPE_UNSIGNED,
  OUTBOARD_TYPE_FLOATING,
  OUTBOARD_TYPE_POINTER,
  OUTBOARD_TYPE_ARRAY,
  /** With no members, it is incomplete. */
  OUTBOARD_TYPE_STRUCT,
  OUTBOARD_TYPE_FUNCTION
} outboard_type_kind;

typedef struct outboard_type {
  outboard_type_kind kind;
  bool is_const;
  /** As C, without names. */
  const char *spelling;
  size_t size;
  /** Of a member, in its struct. */
  size_t offset;
  /** What a pointer points to, an array holds or a function returns. */
  const struct outboard_type *target;
  /** A struct's members, or a function's parameters. */
  const struct outboard_type *const *members;
  size_t member_count;
} outboard_type;

/** Gives a function's type, which owns all those that it leads to. */
outboard_error *outboard_signature_parse(const char *signature,
                                         const outboard_type **type);
void outboard_signature_free(const outboard_type *type);

/*===- Memory -------------------------------------------------------------===*/

/** Zeros in the executor, on any route. They roll back with a restore. */
outboard_error *outboard_buffer_allocate(outboard_executor *executor,
                                         size_t size, outboard_buffer **buffer);
/**
 * Zeros that this process has mapped too, until the buffer is freed, whatever
 * becomes of the executor. They don't roll back, and a child that you fork
 * shares them. It needs a local executor.
 */
outboard_error *outboard_buffer_share(outboard_executor *executor, size_t size,
                                      outboard_buffer **buffer);
outboard_address outboard_buffer_address(const outboard_buffer *buffer);
/** Null unless it is shared. */
void *outboard_buffer_data(const outboard_buffer *buffer);
void outboard_buffer_free(outboard_buffer *buffer);

/**
 * \name Copying
 * A bad address crashes the executor, as it would if the code had used it.
 * @{
 */
outboard_error *outboard_read(outboard_executor *executor,
                              outboard_address from, void *to, size_t size);
outboard_error *outboard_write(outboard_executor *executor, outboard_address to,
                               const void *from, size_t size);
outboard_error *outboard_read_string(outboard_executor *executor,
                                     outboard_address from, char **text);
void outboard_string_free(char *text);
/** @} */

/*===- Checkpoints --------------------------------------------------------===*/

/**
 * Saves the executor. While a checkpoint is held, the end of the process only
 * halts the session. docs/checkpoints.md says what rolls back.
 */
outboard_error *outboard_checkpoint_take(outboard_executor *executor,
                                         bool allow_threads,
                                         outboard_checkpoint **checkpoint);
/** Whether the process lives or not, and any number of times. */
outboard_error *outboard_checkpoint_restore(outboard_checkpoint *checkpoint);
/** Freeing the last checkpoint of a halted session ends it. */
void outboard_checkpoint_free(outboard_checkpoint *checkpoint);

#ifdef __cplusplus
}
#endif

#endif /* OUTBOARD_C_OUTBOARD_H */

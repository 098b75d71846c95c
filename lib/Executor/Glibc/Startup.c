//===- Startup.c - What runs before and after main ------------------------===//
///
/// \file
/// This is linked into the user's program, not into Outboard. It does what the
/// dynamic loader and the C start files do for an executable.
///
/// It hands over to __libc_start_main, as _start does, though the executor has
/// been through there once already. Given an initialiser, that function leaves
/// the executor's own constructors alone; and only it can set up the frame
/// where pthread_exit from main stops unwinding.
///
/// Assumes that __libc_start_main() may be entered twice, and still calls the
/// initialiser that programs passed it before glibc 2.34.
/// test/program/constructors.test and test/program/exits.c check it, and so
/// does enterMain().
///
//===----------------------------------------------------------------------===//

#include <stddef.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))

/// The executor's frames are no part of the program, so unwinding stops here.
#define OUTERMOST_FRAME() UNDEFINE(RETURN_ADDRESS_REGISTER)
#define UNDEFINE(Register) __asm__ volatile(".cfi_undefined " QUOTE(Register))
#define QUOTE(Text) #Text

typedef void Constructor(int Argc, char **Argv, char **Environment);
typedef void Destructor(void);
typedef void *Resolver(void);

// The linker defines these.
extern HIDDEN Constructor *__preinit_array_start[], *__preinit_array_end[];
extern HIDDEN Constructor *__init_array_start[], *__init_array_end[];
extern HIDDEN Destructor *__fini_array_start[], *__fini_array_end[];
extern HIDDEN void *__ifunc_slots_start[], *__ifunc_slots_end[];

// The linker makes this the entry point, whatever its name.
extern int main(int Argc, char **Argv, char **Environment);

extern char **__environ;
extern char *__progname, *__progname_full;
extern void __cxa_finalize(void *Handle);
extern int *__errno_location(void);
extern long __write(int FD, const void *Bytes, size_t Size);
extern _Noreturn void _exit(int Status);
extern _Noreturn int __libc_start_main(int (*Main)(int, char **, char **),
                                       int Argc, char **Argv,
                                       Constructor *Initialize, void *Unused,
                                       Destructor *Finalize, void *StackEnd);

HIDDEN WEAK void *__dso_handle = &__dso_handle;
HIDDEN WEAK const int _IO_stdin_used = 0x20001;
HIDDEN WEAK void _init(void) {}
HIDDEN WEAK void _fini(void) {}
WEAK int __data_start = 1;
extern WEAK int data_start __attribute__((alias("__data_start")));

static int IsConstructed;

static void construct(int Argc, char **Argv, char **Environment) {
  IsConstructed = 1;
  for (Constructor **F = __init_array_start; F != __init_array_end; ++F)
    (*F)(Argc, Argv, Environment);
}

/// Its call is a jump, so it is in no backtrace.
static int enterMain(int Argc, char **Argv, char **Environment) {
  static const char Message[] =
      "executor: error: this C library is not supported: its "
      "__libc_start_main did not run the program's constructors\n";
  if (!IsConstructed) {
    __write(2, Message, sizeof(Message) - 1);
    _exit(125);
  }
  return main(Argc, Argv, Environment);
}

static void destruct(void) {
  for (Destructor **F = __fini_array_end; F != __fini_array_start;)
    (*--F)();
}

/// Runs the exit handlers that destructors have registered. Coming from the
/// first object, it follows every destructor that has no priority.
__attribute__((destructor)) static void runLateExitHandlers(void) {
  __cxa_finalize(__dso_handle);
}

static void nameProgram(char *Path) {
  __progname = __progname_full = Path;
  for (; *Path; ++Path)
    if (*Path == '/')
      __progname = Path + 1;
}

HIDDEN _Noreturn void
__outboard_start_with_libraries(int Argc, char **Argv,
                                Constructor *ConstructLibraries) {
  OUTERMOST_FRAME();
  nameProgram(Argv[0]);
  for (void **Slot = __ifunc_slots_start; Slot != __ifunc_slots_end; ++Slot)
    *Slot = ((Resolver *)*Slot)();
  *__errno_location() = 0;
  for (Constructor **F = __preinit_array_start; F != __preinit_array_end; ++F)
    (*F)(Argc, Argv, __environ);
  if (ConstructLibraries)
    ConstructLibraries(Argc, Argv, __environ);
  __libc_start_main(enterMain, Argc, Argv, construct, NULL, destruct, NULL);
}

HIDDEN _Noreturn void __outboard_start(int Argc, char **Argv) {
  __outboard_start_with_libraries(Argc, Argv, NULL);
}
extern WEAK _Noreturn void _start(int, char **)
    __attribute__((alias("__outboard_start")));

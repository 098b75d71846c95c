//===- Runtime.c - What every input may call ----------------------*- C -*-===//
///
/// \file
/// Linked into the executor before the first input. It has the part of printing
/// a value that doesn't depend on its type; Prelude.h has the rest.
///
//===----------------------------------------------------------------------===//

#define _GNU_SOURCE
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// These two are the Evaluator's.
void __outboard_take_value(const char *Text);
bool __outboard_interrupt_for_exit(int Status);

enum { MaxCharacters = 1000, MaxTextBytes = 8192 };

static char Text[MaxTextBytes + sizeof("...")];
static size_t Used;
static pid_t Session;

void __outboard_start(void) { setlinebuf(stdout); }

static struct FileStream {
  void *Stream;
  struct FileStream *Next;
} *FileStreams;

/// What a checkpoint finds in a buffer could be written again after each
/// restore. It flushes those of <stdio.h>, and these are for __outboard_run().
void __outboard_add_file_stream(void *Stream) {
  struct FileStream *New = malloc(sizeof(*New));
  if (!New)
    return;
  *New = (struct FileStream){Stream, FileStreams};
  FileStreams = New;
}

void __outboard_run(void (*Entry)(void)) {
  Session = getpid();
  Entry();
  for (struct FileStream *Each = FileStreams; Each; Each = Each->Next) {
    void (*Flush)(void *) = dlsym(RTLD_DEFAULT, "_ZNSo5flushEv");
    Flush(Each->Stream);
  }
}

/// The real one would run earlier inputs' destructors, whose effects on files
/// no restore takes back, and would leave no backtrace.
void exit(int Status) {
  if (getpid() == Session) {
    fflush(NULL);
    if (__outboard_interrupt_for_exit(Status))
      for (;;)
        pause();
  }
  void (*Real)(int) = dlsym(RTLD_NEXT, "exit");
  Real(Status);
  __builtin_unreachable();
}

bool __outboard_is_full(void) { return Used >= MaxTextBytes; }

void __outboard_put_byte(char Byte) {
  if (!__outboard_is_full() && Byte)
    Text[Used++] = Byte;
}

void __outboard_put(const char *Part) {
  while (*Part)
    __outboard_put_byte(*Part++);
}

void __outboard_begin(const char *Type) {
  Used = 0;
  __outboard_put(Type);
}

void __outboard_end(void) {
  strcpy(Text + Used, __outboard_is_full() ? "..." : "");
  __outboard_take_value(Text);
}

static void putDigits(unsigned __int128 Number) {
  if (Number >= 10)
    putDigits(Number / 10);
  __outboard_put_byte('0' + Number % 10);
}

void __outboard_put_integer(unsigned __int128 Bits, bool IsNegative) {
  __outboard_put(IsNegative ? "-" : "");
  putDigits(IsNegative ? -Bits : Bits);
}

/// With the fewest digits that read back as the same number.
void __outboard_put_floating(long double Number, size_t Size) {
  char Digits[64];
  for (int Count = 6; Count <= LDBL_DECIMAL_DIG; ++Count) {
    snprintf(Digits, sizeof(Digits), "%.*Lg", Count, Number);
    long double Read = Size <= sizeof(float)    ? strtof(Digits, NULL)
                       : Size == sizeof(double) ? strtod(Digits, NULL)
                                                : strtold(Digits, NULL);
    if (Read == Number)
      break;
  }
  __outboard_put(Digits);
  if (Digits[strspn(Digits, "-0123456789")] == 0)
    __outboard_put(".0");
}

void __outboard_put_address(uintptr_t Address) {
  char Digits[24];
  snprintf(Digits, sizeof(Digits), "0x%jx", (uintmax_t)Address);
  __outboard_put(Address ? Digits : "nullptr");
}

/// \p Table has a line for each enumerator: its value's 64 bits, and its name.
void __outboard_put_enum(const char *Table, __int128 Value) {
  for (char *Name; *Table; Table = strchr(Name, '\n') + 1)
    if (strtoull(Table, &Name, 16) == (uint64_t)Value) {
      for (++Name; *Name != '\n'; ++Name)
        __outboard_put_byte(*Name);
      return;
    }
  __outboard_put_integer(Value, Value < 0);
}

static uint32_t unitAt(const char *Units, size_t Index, size_t Width) {
  const void *Unit = Units + Index * Width;
  return Width == 1   ? *(const uint8_t *)Unit
         : Width == 2 ? *(const uint16_t *)Unit
                      : *(const uint32_t *)Unit;
}

static void putEscaped(uint32_t Unit, size_t Width, char Quote) {
  static const char Special[] = "\n\t\r\\", Letters[] = "ntr\\";
  char Spelling[16] = {Unit};
  const char *Found = Unit && Unit < 0x80 ? strchr(Special, Unit) : NULL;
  // In a narrow string, the high bytes are taken for UTF-8.
  bool IsText =
      Unit >= 0x80 ? Width == 1 && Quote == '"' : Unit >= ' ' && Unit != 0x7f;
  if (Found || Unit == (uint32_t)Quote)
    sprintf(Spelling, "\\%c", Found ? Letters[Found - Special] : Quote);
  else if (!IsText)
    sprintf(Spelling,
            !Unit            ? "\\%x"
            : Unit <= 0xff   ? "\\x%02x"
            : Unit <= 0xffff ? "\\u%04x"
                             : "\\U%08x",
            Unit);
  __outboard_put(Spelling);
}

void __outboard_put_quoted(const void *Units, size_t Count, size_t Width,
                           char Quote, bool EndsAtZero) {
  __outboard_put_byte(Quote);
  size_t Index = 0;
  bool HasMore;
  while ((HasMore =
              Index != Count && (!EndsAtZero || unitAt(Units, Index, Width))) &&
         Index != MaxCharacters)
    putEscaped(unitAt(Units, Index++, Width), Width, Quote);
  __outboard_put_byte(Quote);
  __outboard_put(HasMore ? "..." : "");
}

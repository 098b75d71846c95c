/* Calls a function, crashes it, and goes on, all from C.
 *
 *   cc survive.c $(pkg-config --cflags --libs outboard)
 */

#include <outboard-c/Outboard.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char IR[] = "declare i64 @strlen(ptr)\n"
                         "define i64 @length(ptr %text) {\n"
                         "  %count = call i64 @strlen(ptr %text)\n"
                         "  ret i64 %count\n"
                         "}\n";

static void check(outboard_error *Error) {
  if (Error) {
    fprintf(stderr, "error: %s\n", outboard_error_message(Error));
    exit(1);
  }
}

static void count(const outboard_function *Length, const char *Text) {
  outboard_argument Copied = {OUTBOARD_IN, Text, strlen(Text)};
  long Letters = 0;
  check(outboard_call(Length, &Copied, 1, &Letters, sizeof Letters, 5.0));
  printf("%ld letters\n", Letters);
}

int main(void) {
  outboard_executor *Executor;
  outboard_function *Length;
  check(outboard_launch(NULL, &Executor));
  check(outboard_add_ir(Executor, "length.ll", IR, strlen(IR), NULL));
  check(outboard_function_named(Executor, "length", "long(const char *)",
                                &Length));
  count(Length, "text");

  outboard_checkpoint *Mark;
  check(outboard_checkpoint_take(Executor, false, &Mark));
  outboard_address Null = 0;
  outboard_argument Bad = {OUTBOARD_VALUE, &Null, sizeof Null};
  outboard_error *Crash = outboard_call(Length, &Bad, 1, NULL, 0, 5.0);
  if (outboard_error_get_kind(Crash) == OUTBOARD_ERROR_HALTED) {
    printf("%s\n", outboard_error_message(Crash));
    check(outboard_checkpoint_restore(Mark));
  }
  outboard_error_free(Crash);
  count(Length, "again");

  outboard_checkpoint_free(Mark);
  outboard_function_free(Length);
  outboard_executor_free(Executor);
  return 0;
}

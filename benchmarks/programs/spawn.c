// The least that running a program from another can cost.

#include <spawn.h>
#include <sys/wait.h>

int main(int argc, char **argv, char **envp) {
  pid_t child = 0;
  int status = 0;
  return argc < 2 || posix_spawn(&child, argv[1], 0, 0, argv + 1, envp) ||
         waitpid(child, &status, 0) < 0 || status;
}

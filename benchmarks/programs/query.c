#include <sqlite3.h>
#include <stdio.h>

static int print(void *unused, int columns, char **values, char **names) {
  return puts(values[0]) < 0;
}

int main(void) {
  sqlite3 *database;
  return sqlite3_open(":memory:", &database) ||
         sqlite3_exec(database,
                      "create table t(n); insert into t values (1), (2), (3);"
                      "select sum(n) from t",
                      print, NULL, NULL);
}

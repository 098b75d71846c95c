// A brief use of SQLite, so that the time is that of linking it.

#include <sqlite3.h>
#include <stdio.h>

static int printRow(void *Unused, int Count, char **Values, char **Names) {
  for (int Column = 0; Column != Count; ++Column)
    printf("%s = %s\n", Names[Column], Values[Column]);
  return fflush(stdout);
}

int main(void) {
  static const char Script[] =
      "create table squares(n integer primary key, square integer);"
      "with recursive up(n) as (values (1) union all select n + 1 from up"
      "  limit 1000) insert into squares select n, n * n from up;"
      "select count(*), sum(square) from squares where square % 10 = 6;";
  sqlite3 *Database = NULL;
  if (sqlite3_open(":memory:", &Database) != SQLITE_OK ||
      sqlite3_exec(Database, Script, printRow, NULL, NULL) != SQLITE_OK) {
    fprintf(stderr, "%s\n", sqlite3_errmsg(Database));
    return 1;
  }
  return sqlite3_close(Database);
}

/* The benchmark overwrites the zeros, to give each copy a name of its own. */
static int calls = 1;

int small000000(int number) { return number + calls++; }

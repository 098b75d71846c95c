/* The benchmark overwrites the zeros, to give each copy a name of its own. */
static int Calls = 1;

int small000000(int Number) { return Number + Calls++; }

#include <stdio.h>

char untouched[1 << 30];

int main(void) { return puts("hello") < 0 || untouched[sizeof untouched - 1]; }

__thread unsigned long state = 1;
static __thread unsigned long calls;

unsigned long step(unsigned long input) {
  state = state * 6364136223846793005UL + ++calls;
  return (state >> 33) + (input & 7);
}

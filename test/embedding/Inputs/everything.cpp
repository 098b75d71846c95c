namespace {
struct Global {
  Global() : Value(1) {}
  ~Global() { Value = 0; }
  volatile int Value;
} Constructed;
thread_local int Calls = 1;
} // namespace

extern "C" int run() {
  try {
    throw ++Calls;
  } catch (int Thrown) {
    return Thrown + Constructed.Value;
  }
}

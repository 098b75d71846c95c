extern "C" int throwAndCatch(int Number) {
  try {
    throw Number;
  } catch (int Caught) {
    return Caught + 1;
  }
}

extern "C" int load(const volatile int *From) { return *From; }

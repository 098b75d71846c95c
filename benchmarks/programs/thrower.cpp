extern "C" int throwAndCatch(int Number) {
  try {
    throw Number;
  } catch (int Caught) {
    return Caught + 1;
  }
}

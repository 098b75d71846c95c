//===- hello.cpp - An ordinary program, to give to the controller ---------===//

#include <iostream>
#include <stdexcept>
#include <unistd.h>

int main() {
  try {
    throw std::runtime_error("Hello from the executor");
  } catch (const std::exception &Caught) {
    std::cout << Caught.what() << ", process " << ::getpid() << '\n';
  }
}

//===- Error.cpp - Making errors ------------------------------------------===//

#include "Support/Error.h"

using namespace llvm;

namespace outboard {

Error makeError(const Twine &Message) { return createStringError(Message); }

char ArgumentError::ID;

Error argumentError(const Twine &Message) {
  return make_error<ArgumentError>(
      Message, std::make_error_code(std::errc::invalid_argument));
}

Error systemError(const Twine &What, int Errno) {
  std::error_code Code(Errno, std::generic_category());
  return createStringError(Code, What + ": " + Code.message());
}

} // namespace outboard

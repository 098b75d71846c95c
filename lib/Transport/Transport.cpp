//===- Transport.cpp - A stream of bytes to a peer ------------------------===//

#include "outboard/Transport.h"

outboard::Transport::~Transport() = default;

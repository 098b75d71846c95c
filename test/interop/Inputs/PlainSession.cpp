//===- PlainSession.cpp - An embedder with no LLJIT -----------------------===//
///
/// \file
/// `test-plain-session EXECUTOR OBJECT` links the object with ORC's own layer, and
/// runs its main.
///
//===----------------------------------------------------------------------===//

#include "LookUp.h"
#include "outboard/Launch.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

using namespace llvm;
using namespace llvm::orc;

int main(int, char **Arguments) {
  const ExitOnError Check("plain-session: ");
  outboard::LaunchOptions Options;
  Options.ExecutorPath = Arguments[1];
  std::unique_ptr<outboard::RemoteExecutor> Owned = Check(launch(Options));
  outboard::RemoteExecutor &Remote = *Owned;
  ExecutionSession ES(std::move(Owned));
  ObjectLinkingLayer Layer(ES, Remote.getMemMgr());

  JITDylib &Dylib = ES.createBareJITDylib("main");
  for (const char *Name : {"printf", "fflush"})
    Check(Dylib.define(absoluteSymbols(
        {{ES.intern(Name),
          {outboard::test::lookUp(Remote, Name), JITSymbolFlags::Exported}}})));
  Check(Layer.add(Dylib, Check(errorOrToExpected(MemoryBuffer::getFile(Arguments[2])))));
  ExecutorAddr Main = Check(ES.lookup({&Dylib}, "main")).getAddress();
  int Status = Check(Remote.runAsMain(Main, {"embedder"}));
  Check(ES.endSession());
  return Status;
}

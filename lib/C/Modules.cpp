//===- Modules.cpp - Adding and removing code, from C ---------------------===//

#include "C/Executor.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::capi;

struct outboard_module {
  ExecutorRef Executor;
  Code::ModuleID ID;
};

static outboard_error *
addModule(const outboard_executor &Executor, outboard_module **Result,
          function_ref<Expected<Code::ModuleID>(Code &)> Add) {
  return Executor.Ref.run([&](LiveExecutor &Live) -> Error {
    // Or it would be taken, and never linked.
    if (std::optional<Outcome> Ending = Executor.Ref.handle().outcome())
      return make_error<SessionEnded>(std::move(*Ending));
    Expected<Code::ModuleID> ID = Add(*Live.TheCode);
    if (!ID)
      return asLinkError(ID.takeError());
    if (Result)
      *Result = new outboard_module{Executor.Ref, *ID};
    else
      Live.TheCode->release(*ID);
    return Error::success();
  });
}

outboard_error *outboard_add_file(outboard_executor *Executor, const char *Path,
                                  outboard_module **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Path, "path");
  return addModule(*Executor, Result,
                   [&](Code &Into) { return Into.addFile(Path); });
}

outboard_error *outboard_add_object(outboard_executor *Executor,
                                    const char *Name, const void *Bytes,
                                    size_t Size, outboard_module **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Bytes || !Size, "bytes");
  return addModule(*Executor, Result, [&](Code &Into) {
    return Into.addContents(
        {{static_cast<const char *>(Bytes), Size}, Name ? Name : "<object>"});
  });
}

outboard_error *outboard_add_ir(outboard_executor *Executor, const char *Name,
                                const void *Bytes, size_t Size,
                                outboard_module **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Bytes || !Size, "bytes");
  return addModule(*Executor, Result, [&](Code &Into) {
    return Into.addIR(
        {{static_cast<const char *>(Bytes), Size}, Name ? Name : "<IR>"});
  });
}

outboard_error *outboard_add_library(outboard_executor *Executor,
                                     const char *Name,
                                     outboard_module **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Name, "name");
  return addModule(*Executor, Result,
                   [&](Code &Into) { return Into.addLibrary(Name); });
}

outboard_error *outboard_module_remove(outboard_module *Added) {
  OUTBOARD_REQUIRE(Added, "module");
  return Added->Executor.run(
      [&](LiveExecutor &Live) { return Live.TheCode->remove(Added->ID); });
}

void outboard_module_free(outboard_module *Added) {
  if (auto Live = Added ? Added->Executor.lock() : nullptr)
    Live->TheCode->release(Added->ID);
  delete Added;
}

outboard_error *outboard_initialize(outboard_executor *Executor,
                                    double Timeout) {
  OUTBOARD_REQUIRE(Executor, "executor");
  return Executor->Ref.run(
      [](LiveExecutor &Live) {
        return asLinkError(Live.TheCode->initialize());
      },
      Timeout);
}

outboard_error *outboard_lookup(outboard_executor *Executor, const char *Name,
                                outboard_address *Address) {
  clear(Address);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Name, "name");
  OUTBOARD_REQUIRE(Address, "address");
  return Executor->Ref.run([&](LiveExecutor &Live) {
    Expected<Code::Symbol> Found = Live.TheCode->lookUp(Name);
    if (Found)
      *Address = Found->Address.getValue();
    return asLinkError(Found.takeError());
  });
}

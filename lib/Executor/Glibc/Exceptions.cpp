//===- Exceptions.cpp - Catching what another C++ runtime throws ----------===//

#include "Executor/Glibc/Exceptions.h"
#include "Support/Demangle.h"

#include "llvm/Support/SaveAndRestore.h"

#include <csetjmp>
#include <dlfcn.h>
#include <unwind.h>

using namespace llvm;

namespace outboard {

namespace {
/// A type_info. Its own type says which of the members it has.
struct TypeInfo {
  struct Base {
    enum : int64_t { IsVirtual = 1, IsPublic = 2 };
    const TypeInfo *Type;
    /// The offset is above the low byte.
    int64_t OffsetAndFlags;
  };

  StringRef kind() const { return VTable[-1]->Name; }
  const TypeInfo *onlyBase() const { return OnlyBase; }
  ArrayRef<Base> bases() const {
    return {reinterpret_cast<const Base *>(this + 1), Many.Count};
  }

  const TypeInfo *const *VTable;
  const char *Name;
  union {
    const TypeInfo *OnlyBase;
    struct {
      uint32_t Flags, Count;
    } Many;
  };
};

/// What lies just before a thrown object.
struct ExceptionHeader {
  /// Of "GNUCC++" and "CLNGC++". The eighth byte marks a dependent exception,
  /// which std::rethrow_exception() makes to stand for the original.
  static constexpr uint64_t GNU = 0x474e5543432b2b, LLVM = 0x434c4e47432b2b;

  static ExceptionHeader &before(void *Object) {
    return static_cast<ExceptionHeader *>(Object)[-1];
  }
  void *object() {
    if (!(Unwind.exception_class & 0xff))
      return this + 1;
    return Unwind.exception_class >> 8 == GNU ? TypeOrOriginal : LLVMOriginal;
  }

  void *Padding, *LLVMOriginal, *TypeOrOriginal, *Others[9];
  _Unwind_Exception Unwind;
};

struct Catcher {
  std::jmp_buf Landing;
  _Unwind_Exception *Exception = nullptr;
  void *(*BeginCatch)(void *) = nullptr;
  void (*EndCatch)() = nullptr;
};
} // namespace

static thread_local Catcher *InnermostCatcher;

/// Finds the runtime by the function that it left to destroy the exception.
static bool findRuntime(Catcher &Self, const _Unwind_Exception &Exception) {
  uint64_t Vendor = Exception.exception_class >> 8;
  Dl_info Library = {};
  if ((Vendor != ExceptionHeader::GNU && Vendor != ExceptionHeader::LLVM) ||
      !::dladdr(reinterpret_cast<void *>(Exception.exception_cleanup),
                &Library))
    return false;
  void *Runtime = ::dlopen(Library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (!Runtime)
    return false;
  Self.BeginCatch = reinterpret_cast<decltype(Self.BeginCatch)>(
      ::dlsym(Runtime, "__cxa_begin_catch"));
  Self.EndCatch = reinterpret_cast<decltype(Self.EndCatch)>(
      ::dlsym(Runtime, "__cxa_end_catch"));
  ::dlclose(Runtime);
  return Self.BeginCatch && Self.EndCatch;
}

extern "C" [[gnu::visibility("hidden"), gnu::used]] _Unwind_Reason_Code
outboardPersonality(int, _Unwind_Action Actions, _Unwind_Exception_Class,
                    _Unwind_Exception *Exception, _Unwind_Context *) {
  if (Actions & _UA_SEARCH_PHASE)
    return findRuntime(*InnermostCatcher, *Exception) ? _URC_HANDLER_FOUND
                                                      : _URC_CONTINUE_UNWIND;
  // pthread_exit() passes through.
  if (!(Actions & _UA_HANDLER_FRAME))
    return _URC_CONTINUE_UNWIND;
  InnermostCatcher->Exception = Exception;
  std::longjmp(InnermostCatcher->Landing, 1);
}

/// A compiler that finds setjmp() neither inlines this nor makes a tail call.
static void callAndCatch(Catcher &Self, function_ref<void()> Body) {
  // 0x1b: the address is relative, in four bytes.
  asm volatile(".cfi_personality 0x1b, outboardPersonality");
  if (setjmp(Self.Landing) == 0)
    Body();
  asm volatile("");
}

static const std::exception *findStdException(const TypeInfo &Type,
                                              const char *Object) {
  if (StringRef(Type.Name) == "St9exception")
    return reinterpret_cast<const std::exception *>(Object);
  if (Type.kind() == "N10__cxxabiv120__si_class_type_infoE")
    return findStdException(*Type.onlyBase(), Object);
  if (Type.kind() != "N10__cxxabiv121__vmi_class_type_infoE")
    return nullptr;
  for (auto [Base, OffsetAndFlags] : Type.bases()) {
    if (!(OffsetAndFlags & TypeInfo::Base::IsPublic))
      continue;
    int64_t Offset = OffsetAndFlags >> 8;
    // That is then where the vtable keeps the real one.
    if (OffsetAndFlags & TypeInfo::Base::IsVirtual)
      std::memcpy(&Offset, *reinterpret_cast<char *const *>(Object) + Offset,
                  sizeof(Offset));
    if (const std::exception *Found = findStdException(*Base, Object + Offset))
      return Found;
  }
  return nullptr;
}

/// The object's type is another runtime's, which a sanitizer here can't check.
[[gnu::no_sanitize("vptr")]] static ThrownException
describeThrown(void *Object) {
  const auto &Type =
      *static_cast<TypeInfo *>(ExceptionHeader::before(Object).TypeOrOriginal);
  // GCC marks a local type's name.
  ThrownException Thrown{StringRef(Type.Name).ltrim('*').str(), ""};
  if (const auto *Standard =
          findStdException(Type, static_cast<char *>(Object)))
    Thrown.second = abbreviate(Standard->what(), MaxWhatBytes);
  return Thrown;
}

std::optional<ThrownException> catchException(function_ref<void()> Body) {
  Catcher Self;
  {
    SaveAndRestore Scope(InnermostCatcher, &Self);
    callAndCatch(Self, Body);
  }
  if (!Self.Exception)
    return std::nullopt;
  Self.BeginCatch(Self.Exception);
  ThrownException Thrown =
      describeThrown(ExceptionHeader::before(Self.Exception + 1).object());
  Self.EndCatch();
  return Thrown;
}

} // namespace outboard

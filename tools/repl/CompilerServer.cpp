//===- CompilerServer.cpp - The process that clang runs in ----------------===//

#include "CompilerServer.h"
#include "Completion.h"
#include "Messages.h"
#include "Support/Error.h"
#include "Clang/Backend.h"
#include "Clang/Frontend.h"
#include "Clang/InputText.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Interpreter/Interpreter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SaveAndRestore.h"

#include <csignal>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// `#include "/dev/zero"` mustn't take the machine's memory.
static constexpr rlim_t MaxCompilerBytes = uint64_t(8) << 30;

namespace {
/// An interpreter insists on one, but this one's modules are run elsewhere.
class NoExecutor final : public clang::IncrementalExecutor {
  using Unit = clang::PartialTranslationUnit;
  static Error refuse() { return makeError("the compiler runs no code"); }

  Error addModule(Unit &) override { return refuse(); }
  Error removeModule(Unit &) override { return refuse(); }
  Error runCtors() const override { return refuse(); }
  Error cleanUp() override { return Error::success(); }
  Expected<orc::ExecutorAddr> getSymbolAddress(StringRef,
                                               SymbolNameKind) const override {
    return refuse();
  }
  Error LoadDynamicLibrary(const char *) override { return refuse(); }
};

class Parser final : public clang::Interpreter {
public:
  Parser(clang::CompilerInstance *Owned, Error &Err)
      : Interpreter(std::unique_ptr<clang::CompilerInstance>(Owned), Err,
                    builderFor(std::make_unique<NoExecutor>()),
                    makeConsumer(*Owned)) {}
};

class CompilerServer {
public:
  explicit CompilerServer(Descriptor Socket) : Socket(std::move(Socket)) {}
  [[noreturn]] void serve();

private:
  void dieWithSocket() const;
  Message answer(const Message &Request);
  Error start(StringRef Target, ArrayRef<std::string> Arguments);
  Expected<CompiledInput> compile(StringRef Name, StringRef Code);
  std::string takeDiagnostics();

  Descriptor Socket;
  std::string Diagnostics;
  raw_string_ostream DiagnosticStream{Diagnostics};
  std::optional<Parser> Clang;
  std::optional<Backend> Objects;
};
} // namespace

/// Clang may never finish, and doesn't look at the socket meanwhile.
void CompilerServer::dieWithSocket() const {
  static int Watched;
  Watched = Socket.get();
  ::signal(SIGIO, [](int) {
    SaveAndRestore Errno(errno);
    if (pollfd Closed{Watched, 0, 0}; ::poll(&Closed, 1, 0) > 0)
      ::_exit(0);
  });
  ::fcntl(Watched, F_SETOWN, ::getpid());
  ::fcntl(Watched, F_SETFL, O_ASYNC);
  ::raise(SIGIO);
}

Error CompilerServer::start(StringRef Target, ArrayRef<std::string> Arguments) {
  auto Instance = makeCompiler(Arguments, Triple(Target));
  if (!Instance)
    return Instance.takeError();
  clang::DiagnosticOptions &Style = (*Instance)->getDiagnosticOpts();
  DiagnosticStream.enable_colors(Style.ShowColors);
  (*Instance)->getDiagnostics().setClient(
      new clang::TextDiagnosticPrinter(DiagnosticStream, Style));
  if (Error Err = Backend::create(**Instance).moveInto(Objects))
    return Err;
  Error Err = Error::success();
  Clang.emplace(Instance->release(), Err);
  return Err ? std::move(Err) : compile("prelude", preludeText()).takeError();
}

Expected<CompiledInput> CompilerServer::compile(StringRef Name,
                                                StringRef Code) {
  Expected<std::string> Text = prepareInput(Code);
  if (!Text)
    return Text.takeError();
  auto Unit = Clang->Parse(("#line 1 \"" + Name + "\"\n" + *Text).str());
  // Templates are instantiated, and code made, after Parse() has looked.
  if (errorToBool(Unit.takeError()) || !Unit->TheModule ||
      Clang->getCompilerInstance()->getDiagnostics().hasErrorOccurred())
    return makeError(Diagnostics.empty() ? "the input does not compile" : "");

  auto FindMissing = [&](const std::vector<std::string> &Names) {
    Message{Message::FindMissing, Names}.send(Socket);
    std::optional<Message> Reply = Message::receive(Socket);
    return Reply ? Reply->Fields : Names;
  };
  std::unique_ptr<Module> IR = std::move(Unit->TheModule);
  return Objects->compile(*IR, Name, FindMissing);
}

std::string CompilerServer::takeDiagnostics() {
  // Every input is included from a file that doesn't exist.
  constexpr StringRef Noise = "In file included from <<< inputs >>>:1:\n";
  for (size_t At = 0; (At = Diagnostics.find(Noise, At)) != std::string::npos;)
    Diagnostics.erase(At, Noise.size());
  return std::exchange(Diagnostics, {});
}

Message CompilerServer::answer(const Message &Request) {
  ArrayRef<std::string> Fields = Request.Fields;
  auto Fail = [&](Error Err, StringRef Label) -> Message {
    std::string Why = toString(std::move(Err));
    return {
        Message::Failed,
        {takeDiagnostics() + (Why.empty() ? "" : Label.str() + Why + "\n")}};
  };
  if (Request.What == Message::Complete)
    return {Message::Done, completeName(*Clang, Fields[0], Fields[1])};
  if (Request.What == Message::Start) {
    Error Err = start(Fields.front(), Fields.drop_front());
    return Err ? Fail(std::move(Err), "") : Message{Message::Done};
  }
  Expected<CompiledInput> Input = compile(Fields[0], Fields[1]);
  if (!Input)
    return Fail(Input.takeError(), "error: ");
  Message Reply{Message::Done,
                {takeDiagnostics(), Input->HasEntry ? "run" : ""}};
  append_range(Reply.Fields, Input->Objects);
  return Reply;
}

void CompilerServer::serve() {
  dieWithSocket();
  while (std::optional<Message> Request = Message::receive(Socket)) {
    if (Request->What != Message::Fork) {
      answer(*Request).send(Socket);
    } else if (::fork() == 0) {
      Socket = std::move(Request->Socket);
      dieWithSocket();
    }
  }
  ::_exit(0);
}

void serveAsCompiler(Descriptor Socket) {
  ::prctl(PR_SET_NAME, "outboard-clang");
  ::signal(SIGINT, SIG_IGN);
  ::signal(SIGQUIT, SIG_IGN);
  // All that it has to say is in its replies. A reader of the REPL's output
  // needn't wait for it, either.
  Descriptor Null(::open("/dev/null", O_RDWR));
  for (int Stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::dup2(Null.get(), Stream);
  for (auto [Resource, Most] : {std::pair(RLIMIT_DATA, MaxCompilerBytes),
                                std::pair(RLIMIT_CORE, rlim_t(0))}) {
    rlimit Limit{};
    ::getrlimit(Resource, &Limit);
    Limit.rlim_cur = std::min(Limit.rlim_cur, Most);
    ::setrlimit(Resource, &Limit);
  }

  // Compilers outlive their parents, and a container's init may reap nothing.
  // So this process stays, to adopt them.
  ::signal(SIGCHLD, SIG_IGN);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (::fork() == 0)
    CompilerServer(std::move(Socket)).serve();
  Socket.reset();
  ::wait(nullptr);
  ::_exit(0);
}

} // namespace outboard

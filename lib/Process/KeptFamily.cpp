//===- KeptFamily.cpp - A session's processes, as their keeper sees them --===//

#include "Process/KeptFamily.h"
#include "Process/ChildProcess.h"
#include "Process/ProcessTree.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "System/Packets.h"
#include "System/Time.h"

#include <csignal>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// From one socket, before the others have their turn.
static constexpr unsigned MaxMessagesInARow = 256;
static constexpr size_t MaxListedThreads = 2048;

KeptFamily::KeptFamily(pid_t First, Mapping Record, Descriptor Lifeline,
                       bool IsConfined, EventSink Report)
    : IsConfined(IsConfined), Report(std::move(Report)) {
  Members.try_emplace(Current, std::move(Record), std::move(Lifeline),
                      IsConfined);
  current().Pid = First;
  current().WasCurrent = true;
}

bool KeptFamily::isOwn(pid_t Pid) const {
  return Pid > 0 && (!IsConfined || isDescendant(Pid));
}

bool KeptFamily::isUnclaimed(pid_t Pid) {
  return isOwn(Pid) && !(IsConfined && (memberWithPid(Pid) || isParked(Pid)));
}

KeptProcess *KeptFamily::memberWithPid(pid_t Pid) {
  for (KeptProcess &Member : make_second_range(Members))
    if (Pid && Member.Pid == Pid && !Member.Ending)
      return &Member;
  return nullptr;
}

bool KeptFamily::isParked(pid_t Pid) const {
  return Pid && any_of(Parked, [&](const auto &Entry) {
           return Entry.second.Pid == Pid;
         });
}

bool KeptFamily::awaitsHold(pid_t Pid) {
  KeptProcess *Member = memberWithPid(Pid);
  return Member && (Member->ToParked || Member->Parking > LastHeld);
}

bool KeptFamily::useFork(pid_t Pid, function_ref<bool()> Allow) {
  auto Use = [&](unsigned &Due) { return Due -= Allow(), true; };
  // A checkpoint is the child of a member's child.
  if (KeptProcess *Member = memberWithPid(Pid))
    return Member->ForksDue == 2 && Use(Member->ForksDue);
  if (KeptProcess *Parent = memberWithPid(parentOf(Pid).value_or(0));
      Parent && Parent->ForksDue == 1)
    return Use(Parent->ForksDue);
  for (ParkedProcess &Each : make_second_range(Parked))
    if (Pid && Each.Pid == Pid && Each.ForksDue)
      return Use(Each.ForksDue);
  return false;
}

//===----------------------------------------------------------------------===//
// Commands
//===----------------------------------------------------------------------===//

void KeptFamily::apply(const ProcessCommand &Command,
                       std::vector<Descriptor> Files) {
  switch (Command.What) {
  case ProcessCommand::Hold:
    LastHeld = Command.Value;
    Held.insert(Command.Value);
    return;
  case ProcessCommand::Drop:
    return drop(Command.Value);
  case ProcessCommand::Fork:
    return handleAllErrors(fork(Command, std::move(Files)),
                           [&](const ErrorInfoBase &Info) {
                             bool IsLost = !Parked.contains(Command.Value);
                             Report({.What = ProcessEvent::FailedToStart,
                                     .Value = IsLost ? ESRCH : 0,
                                     .Text = Info.message(),
                                     .Member = Command.Member});
                           });
  case ProcessCommand::Follow:
    return follow(Command.Member);
  default:
    // The first process has its limit by now, and follow() sets the others'.
    if (isFounded() && !Command.Member &&
        Command.What == ProcessCommand::LimitCPU)
      CPULimit = Duration(Command.Value);
    else
      applyToMember(Command.Member ? Command.Member : Current, Command);
  }
}

void KeptFamily::applyToMember(MemberID ID, const ProcessCommand &Command) {
  // The controller may have heard from a new member before the keeper has.
  readLifeline(ID);
  auto Found = Members.find(ID);
  if (Found == Members.end() || Found->second.Ending)
    return;
  KeptProcess &Member = Found->second;
  Duration Time(Command.Value);
  if (Command.What == ProcessCommand::Signal)
    return Member.signal(int(Command.Value));
  if (Command.What == ProcessCommand::LimitCPU)
    return Member.limitCPU(Time, ID);

  Member.TakesGroup = !Member.WasCurrent;
  if (Command.What == ProcessCommand::Kill) {
    Member.KillAt = Deadline::immediate();
  } else if (Command.What == ProcessCommand::Terminate) {
    Member.sample([&] { Member.signal(Time == 0s ? SIGKILL : SIGTERM); });
    Member.KillAt = std::min(Member.KillAt, Deadline(Time));
  }
}

void KeptFamily::drop(uint64_t Checkpoint) {
  Held.erase(Checkpoint);
  readParked(Checkpoint);
  auto Found = Parked.find(Checkpoint);
  if (Found == Parked.end())
    return;
  // It is read to its end all the same, for the statuses that it had sent.
  ::shutdown(Found->second.Socket.get(), SHUT_WR);
  if (isOwn(Found->second.Pid))
    ::kill(Found->second.Pid, SIGKILL);
}

Error KeptFamily::fork(ProcessCommand Command, std::vector<Descriptor> Listed) {
  if (!Parked.contains(Command.Value))
    readLifelines();
  auto Source = Parked.find(Command.Value);
  if (Source == Parked.end())
    return makeError("its parked process has died");
  std::optional<MemberFiles> Files =
      MemberFiles::from(Command.Files, std::move(Listed));
  if (!Files)
    return systemError("the keeper cannot take another process", EMFILE);

  Descriptor &Memory = (*Files)[MemberFiles::Record];
  if (Error Err = createRecordFile().moveInto(Memory))
    return Err;
  Expected<Mapping> Record = mapRecord(Memory);
  if (!Record)
    return Record.takeError();
  Expected<SocketPair> Lifeline = SocketPair::create(SOCK_SEQPACKET);
  if (!Lifeline)
    return Lifeline.takeError();
  // Nothing is ever written to it, so the only event is this end's closing.
  ::fcntl(Lifeline->Far.get(), F_SETSIG, SIGKILL);
  ::fcntl(Lifeline->Far.get(), F_SETFL, O_ASYNC);
  (*Files)[MemberFiles::Lifeline] = std::move(Lifeline->Far);

  Command.Files = Files->mask();
  if (!Packet{Command.encode(), Files->take()}.send(Source->second.Socket,
                                                    Packet::DontWait)) {
    Error Err =
        systemError(errno == EAGAIN ? "its parked process is not reading"
                                    : "its parked process has died");
    readParked(Command.Value);
    return Err;
  }
  ++Source->second.ForksDue;
  Members.try_emplace(Command.Member, std::move(*Record),
                      std::move(Lifeline->Near), IsConfined);
  return Error::success();
}

void KeptFamily::follow(MemberID ID) {
  if (ID == Current)
    return;
  CPUSpent += current().cpuTime();
  if (current().Ending)
    Members.erase(Current);
  Current = ID;
  readLifeline(ID);
  if (Members.contains(ID)) {
    current().WasCurrent = true;
    acceptParking();
    if (CPULimit)
      current().limitCPU(*CPULimit - CPUSpent, ID);
    return;
  }
  // It has ended already, and the controller has the details.
  Members.try_emplace(ID, Mapping(), Descriptor(), IsConfined);
  current().Ending = ProcessEvent{ProcessEvent::Signaled, SIGKILL};
}

void KeptFamily::doom() {
  IsDoomed = true;
  readLifelines();
  for (uint64_t Checkpoint : std::exchange(Held, {}))
    drop(Checkpoint);
}

bool KeptFamily::killTheRest() {
  doom();
  for (MemberID ID : to_vector(make_first_range(Members)))
    if (ID != Current)
      applyToMember(ID, {ProcessCommand::Kill});
  return Members.size() > 1 || !Parked.empty();
}

void KeptFamily::passedCPULimit(MemberID ID) {
  if (auto Found = Members.find(ID); Found != Members.end())
    Found->second.passedCPULimit();
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

void KeptFamily::end(MemberID ID, ProcessEvent Last) {
  KeptProcess &Member = Members.at(ID);
  // Its parent may only have said so.
  if (IsConfined)
    Member.signal(SIGKILL);
  if (Member.TakesGroup && Member.Pid && !IsConfined)
    ::kill(-Member.Pid, SIGKILL);
  else if (Member.TakesGroup && Member.Pid)
    for (pid_t Each : descendantsOf(::getpid()))
      if (::getpgid(Each) == Member.Pid)
        ::kill(Each, SIGKILL);
  Member.ended(std::move(Last));
  ProcessEvent Event = *Member.Ending;
  Event.Member = ID;
  if (ID != Current)
    Members.erase(ID);
  else if (Event.CPUTime)
    *Event.CPUTime += CPUSpent;
  // Otherwise the session's own last event stands for it.
  if (ID == Current ? mayHalt() : !IsDoomed)
    Report(Event);
}

ProcessEvent KeptFamily::lastEvent() {
  ProcessEvent Last = *current().Ending;
  if (Last.CPUTime)
    *Last.CPUTime += CPUSpent;
  return Last;
}

void KeptFamily::childChanged(pid_t Pid, int Status, const rusage &Usage) {
  auto HasPid = [&](const auto &Entry) {
    return Entry.second.Pid == Pid && !Entry.second.Ending;
  };
  // A member gives its pid by another way than its status comes.
  if (isFounded() && none_of(Members, HasPid))
    readLifelines();
  auto Found = find_if(Members, HasPid);
  if (Found == Members.end())
    return;
  ProcessEvent Event = eventForWaitStatus(Status, Usage);
  if (Event.isLast())
    return end(Found->first, std::move(Event));
  Event.Member = isFounded() ? Found->first : 0;
  Report(Event);
}

/// Only the current process takes checkpoints, but its word may come before the
/// Follow or the Hold, or after the Drop. Without its socket, the fork exits.
void KeptFamily::acceptParking() {
  KeptProcess &Member = current();
  Descriptor Socket = std::move(Member.ToParked);
  // A confined one has waited for the last Hold.
  if (!Socket || Member.Parking <= LastParked ||
      (IsConfined && LastParked > LastHeld))
    return;
  LastParked = Member.Parking;
  Member.ForksDue = 2;
  if (!IsDoomed && (LastParked > LastHeld || Held.contains(LastParked)))
    Parked[LastParked].Socket = std::move(Socket);
}

static void listThreads(pid_t Process, pid_t Asker, const Descriptor &To) {
  std::vector<std::string> Threads = describeThreads(Process, Asker);
  Threads.resize(std::min(Threads.size(), MaxListedThreads));
  // /proc may hide the process, and then none is no answer.
  if (parentOf(Process))
    Packet{encodeSPS<sps::SPSSequence<sps::SPSString>>(Threads)}.send(
        To, Packet::DontWait);
}

void KeptFamily::readLifeline(MemberID ID) {
  for (unsigned Count = 0; Count != MaxMessagesInARow; ++Count) {
    auto Found = Members.find(ID);
    if (Found == Members.end() || !Found->second.Lifeline)
      return;
    KeptProcess &Member = Found->second;
    std::optional<Packet> Next = Packet::receive(Member.Lifeline);
    if (!Next)
      return;
    if (Next->Bytes.empty()) {
      Member.Lifeline.reset();
      if (Member.Pid || Member.Ending)
        return;
      // A parked process that is killed closes its files in no useful order.
      return end(ID, {ProcessEvent::FailedToStart, ESRCH,
                      "its parked process has died, or a fork handler has"});
    }

    std::optional<FamilyMessage> Message = FamilyMessage::decode(Next->Bytes);
    if (!Message)
      continue;
    int Value = int(Message->Value);
    Descriptor File =
        Next->Files.empty() ? Descriptor() : std::move(Next->Files.front());
    if (Message->What == FamilyMessage::Parking) {
      Member.Parking = Message->Value;
      Member.ToParked = std::move(File);
      Member.MayListThreads = true;
      acceptParking();
    } else if (Message->What == FamilyMessage::ListThreads) {
      if (std::exchange(Member.MayListThreads, false))
        return listThreads(Member.Pid, Value, File);
    } else if (Member.Pid || Member.Ending) {
      continue;
    } else if (Message->What == FamilyMessage::Started) {
      Member.Pid = isUnclaimed(Value) ? Value : 0;
      if (IsConfined && Member.Pid)
        Report({.What = ProcessEvent::Started, .Value = Value, .Member = ID});
    } else {
      end(ID, {ProcessEvent::FailedToStart, Value,
               toString(systemError("cannot fork", Value))});
    }
  }
}

void KeptFamily::readLifelines() {
  for (MemberID ID : to_vector(make_first_range(Members)))
    readLifeline(ID);
}

void KeptFamily::readParked(uint64_t Checkpoint) {
  auto Found = Parked.find(Checkpoint);
  if (Found == Parked.end())
    return;
  for (unsigned Count = 0; Count != MaxMessagesInARow; ++Count) {
    std::optional<Packet> Next = Packet::receive(Found->second.Socket);
    if (!Next)
      return;
    if (Next->Bytes.empty()) {
      Parked.erase(Found);
      return;
    }
    std::optional<FamilyMessage> Message = FamilyMessage::decode(Next->Bytes);
    if (!Message)
      continue;
    if (Message->What == FamilyMessage::Started && !Found->second.Pid &&
        isUnclaimed(pid_t(Message->Value)))
      Found->second.Pid = pid_t(Message->Value);
    else if (Message->What == FamilyMessage::ChildChanged)
      childChanged(pid_t(Message->Value), int(Message->Status), Message->Usage);
  }
}

void KeptFamily::readAll() {
  std::vector<pollfd> Watched;
  watch(Watched);
  pollUntil(Watched, Deadline::immediate());
  serve(Watched);
}

Deadline KeptFamily::watch(std::vector<pollfd> &Watched) const {
  Deadline Due;
  for (const KeptProcess &Member : make_second_range(Members)) {
    Watched.push_back({Member.Lifeline.get(), POLLIN, 0});
    Due = std::min(Due, Member.KillAt);
  }
  for (const ParkedProcess &Each : make_second_range(Parked))
    Watched.push_back({Each.Socket.get(), POLLIN, 0});
  return Due;
}

void KeptFamily::serve(ArrayRef<pollfd> Polled) {
  // Reading changes the maps.
  SmallVector<uint64_t> ReadyMembers, ReadyParked;
  for (MemberID ID : make_first_range(Members))
    if (Polled.consume_front().revents)
      ReadyMembers.push_back(ID);
  for (uint64_t Checkpoint : make_first_range(Parked))
    if (Polled.consume_front().revents)
      ReadyParked.push_back(Checkpoint);
  for (MemberID ID : ReadyMembers)
    readLifeline(ID);
  for (uint64_t Checkpoint : ReadyParked)
    readParked(Checkpoint);

  for (MemberID ID : to_vector(make_first_range(Members))) {
    KeptProcess &Member = Members.at(ID);
    if (!Member.KillAt.hasPassed())
      continue;
    Member.KillAt = Deadline::never();
    Member.signal(SIGKILL);
    // One that has yet to start finds its lifeline closed, and exits.
    if (!Member.Pid)
      end(ID, {ProcessEvent::Signaled, SIGKILL});
  }
}

} // namespace outboard

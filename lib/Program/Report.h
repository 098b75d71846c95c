//===- Report.h - A run's ending, as JSON -----------------------*- C++ -*-===//

#ifndef OUTBOARD_PROGRAM_REPORT_H
#define OUTBOARD_PROGRAM_REPORT_H

#include "Program/Run.h"
#include "System/Descriptor.h"

namespace outboard {

/// docs/endings.md gives the format. Users keep these, so keys are only added.
class ReportFile {
public:
  /// Opens it before the run, so that a bad path costs no run.
  static llvm::Expected<ReportFile> create(const std::string &Path);
  llvm::Error write(const RunResult &Result);

private:
  ReportFile(std::string Path, Descriptor File)
      : Path(std::move(Path)), File(std::move(File)) {}

  std::string Path;
  Descriptor File;
};

} // namespace outboard

#endif // OUTBOARD_PROGRAM_REPORT_H

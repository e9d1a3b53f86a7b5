#pragma once

#include <string>
#include <vector>

#include "bundle/unpack.h"
#include "detect/diagnosis/assessment.h"
#include "detect/evidence/line_filter.h"

namespace gpumend {

// Collects the findings of everything that someone handed in. Each input is unpacked and read as it is added.
class Bundle {
 public:
  // Once the files have given `most_findings` findings, which take about a kilobyte each, no more files are read.
  explicit Bundle(const Catalog& catalog, UnpackLimits limits = {}, std::size_t most_findings = 200'000);

  // If `name` is empty, the members of an archive are known by their own names alone.
  void add(const std::string& name, bool asked_for, const ByteSource& bytes);
  void add_unread(std::string_view why);

  // Whether an input held more files or bytes than the limits allow, so that the rest of it was not read.
  [[nodiscard]] bool outgrew_limits() const { return outgrew_limits_; }

  [[nodiscard]] Assessment assess(const Profile* profile = nullptr) const;

 private:
  Result<> read_file(Unpacker& unpacker, const std::string& name, bool asked_for);

  const Catalog* catalog_;
  UnpackLimits limits_;
  std::size_t most_findings_;
  std::size_t findings_ = 0;
  bool outgrew_limits_ = false;
  LineFilter filter_;
  std::uint64_t bytes_read_ = 0;
  std::vector<Findings> inputs_;
  std::vector<std::string> unread_;
};

}  // namespace gpumend

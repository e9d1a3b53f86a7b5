#pragma once

#include <string>
#include <vector>

#include "bundle/unpack.h"
#include "detect/diagnosis/assessment.h"
#include "detect/evidence/skimmer.h"

namespace gpumend {

// Everything that someone handed in, read as it is added.
class Bundle {
 public:
  // Once the files so far have given `most_findings`, of about a kilobyte each, no more are read.
  explicit Bundle(const Catalog& catalog, UnpackLimits limits = {}, std::size_t most_findings = 200'000);

  // An input with no name gives its members theirs alone.
  void add(const std::string& name, bool asked_for, const ByteSource& bytes);
  void add_unread(std::string_view why);

  // Whether an input held more files or bytes than the limits allow, so that the rest of it was not read.
  [[nodiscard]] bool outgrew_limits() const { return outgrew_limits_; }

  [[nodiscard]] Assessment assess(const Profile* profile = nullptr) const;

 private:
  const Catalog* catalog_;
  UnpackLimits limits_;
  std::size_t most_findings_;
  std::size_t findings_ = 0;
  bool outgrew_limits_ = false;
  Skimmer skimmer_;
  std::uint64_t bytes_read_ = 0;
  std::vector<Findings> inputs_;
  std::vector<std::string> unread_;
};

}  // namespace gpumend

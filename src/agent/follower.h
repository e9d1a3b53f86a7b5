#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "agent/log_source.h"
#include "detect/evidence/kernel_log.h"
#include "model/report.h"

namespace gpumend {

// Where reading stopped. Stored with the spool, in one file, so that the two always agree.
struct Cursor {
  LogMark mark;
  FileCursor file;

  bool operator==(const Cursor&) const = default;
};

// Follows one node's kernel log across restarts of the agent and boots of the node.
class Follower {
 public:
  // `root` is "/" on a real node. `split` is the log's position at enrolment, and no batch will span it.
  [[nodiscard]] static Result<Follower> open(const Catalog& catalog, const std::filesystem::path& root, Cursor cursor,
                                             LogMark split);

  // Reads a bounded amount without blocking, and returns the signals that lie beyond the cursor.
  [[nodiscard]] std::vector<Batch> advance();

  [[nodiscard]] const Cursor& cursor() const { return cursor_; }
  [[nodiscard]] bool at_end() const { return at_end_; }
  // Why the log cannot be read, if it cannot.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  // Readable when `advance` has work; -1 if there is nothing to wait on.
  [[nodiscard]] int descriptor() const { return source_ && problem_.empty() ? source_->descriptor() : -1; }
  // How soon to call `advance` even if the descriptor stays quiet.
  [[nodiscard]] std::optional<Duration> poll_interval() const;

 private:
  Follower(const Catalog& catalog, const std::filesystem::path& root, Cursor cursor, LogMark split);
  [[nodiscard]] Result<std::string> boot_id() const;
  [[nodiscard]] Result<> open_source(const std::string& boot);
  void take_line(std::string_view line, std::uint64_t position, std::vector<Batch>& batches);
  void end_batch(std::vector<Batch>& batches);

  const Catalog* catalog_;
  std::filesystem::path log_path_;
  std::filesystem::path boot_path_;
  Cursor cursor_;
  LogMark split_;
  std::unique_ptr<LogSource> source_;
  KernelLogReader reader_;
  bool numbered_ = false;   // positions are the kernel's own
  bool replaying_ = false;  // the reader holds lines that were reported before
  std::optional<std::uint64_t> last_sequence_;
  std::uint64_t lost_ = 0;
  bool at_end_ = false;
  std::string problem_;
};

}  // namespace gpumend

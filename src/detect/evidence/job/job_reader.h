#pragma once

#include <map>
#include <span>
#include <string>

#include "detect/evidence/job/step_reader.h"
#include "detect/evidence/labels.h"
#include "detect/evidence/log_line.h"
#include "detect/evidence/recorder.h"

namespace gpumend {

// The keywords that this reader needs in addition to the keys of the catalog's rules.
[[nodiscard]] std::vector<std::string_view> job_keywords();

// Reads the output of a job's ranks, of NCCL and of the launcher, into `Findings::job`.
class JobReader {
 public:
  JobReader(const Catalog& catalog, Findings& findings);

  void read(const Labels& labels, const LogLine& prefix, const Line& line);
  void finish();

 private:
  struct Writer {
    std::string_view host;
    std::optional<unsigned> rank;
    std::optional<unsigned> task;
    Stamp stamp;
  };
  // One is kept for each event.
  struct Tally {
    std::set<unsigned> tasks;
    std::uint64_t steps_before = 0;
  };

  [[nodiscard]] Writer identify(const Labels& labels, const LogLine& prefix, std::string_view text);
  [[nodiscard]] std::optional<Match> follow_tracebacks(std::string_view text, std::optional<Match> match);
  void read_address(const Writer& writer, std::string_view text);
  bool read_settings(std::string_view text);
  bool read_placement(const Writer& writer, std::string_view text);
  void read_launcher_summary(std::string_view text);
  void read_progress(const Writer& writer, const Line& line);
  void add(const Match& match, const Writer& writer, const Line& line);

  const Catalog* catalog_;
  Findings* findings_;
  JobLog* job_;
  StepReader steps_;
  std::optional<unsigned> file_rank_;
  bool tasks_are_ranks_ = true;
  std::map<std::string, std::size_t> event_index_;
  std::vector<Tally> tallies_;
  std::size_t ranks_held_ = 0;
  std::map<std::string, unsigned> rank_of_process_;
  std::string summary_host_;
  bool in_root_cause_ = false;
  bool in_traceback_ = false;
  bool in_ignored_ = false;
};

}  // namespace gpumend

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "detect/evidence/indexes.h"
#include "detect/evidence/job/job_log.h"
#include "detect/evidence/line.h"
#include "model/reading.h"
#include "model/signal.h"
#include "model/sweep.h"

namespace gpumend {

// With this many different signals in one input, a new one replaces one that is less serious.
constexpr std::size_t max_signals_per_input = 4096;
constexpr std::size_t max_readings_per_input = 8192;
constexpr std::size_t max_sweeps_per_input = 1024;

// One run of nccl-tests or of the probe's sweep, with the lines that it was read from.
struct Sweep {
  SweepResult result;
  std::set<std::string> hosts;
  std::vector<Quote> payload_lines;  // one for each of the result's payloads
  Quote wrong_line;                  // the first line that tells of wrong values
  // nccl-tests ends with its mean bus bandwidth over all sizes, in GB/s.
  std::optional<double> average;
  Quote average_line;
};

// A stretch for which a network link was down.
struct LinkOutage {
  Signal start;
  std::chrono::microseconds length{};
};

// What one input held.
struct Findings {
  std::string file;
  bool asked_for = true;          // the user named it; it was not found in a folder or an archive
  std::set<std::string> sources;  // the tools whose output was understood, not counting the kernel
  std::set<std::string> hosts;    // the hosts that it says it comes from
  std::string driver_version;
  std::vector<Signal> signals;
  std::vector<Reading> readings;
  SignalIndex signal_index;  // these two are for `Recorder`
  ReadingIndex reading_index;
  std::vector<Sweep> sweeps;
  std::vector<LinkOutage> outages;
  JobLog job;
  std::vector<std::string> problems;  // the reasons why it cannot give a healthy verdict
  std::vector<std::string> remarks;
  std::set<unsigned> xids;
  std::map<std::string, Time> last_boot;  // by host, where the log dates it
  bool has_years = true;
  bool binary = false;
  // These count the lines that were parsed, which in a long input are only a sample.
  std::uint64_t lines = 0;
  std::uint64_t kernel_lines = 0;
  std::uint64_t prefixed_lines = 0;   // with a log's prefix, whoever wrote them
  std::uint64_t foreign_lines = 0;    // with no prefix, and not known as the kernel's
  std::uint64_t quoted_lines = 0;     // a GPU error's text, written by something other than the kernel
  std::uint64_t broken_lines = 0;     // an Xid or SXid line that could not be taken apart
  std::uint64_t misplaced_lines = 0;  // a fault's words, behind an unknown prefix or across a line break
  std::uint64_t lines_cut = 0;        // too long to read whole
  std::uint64_t signals_dropped = 0;
};

}  // namespace gpumend

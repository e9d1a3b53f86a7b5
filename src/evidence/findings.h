#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/signal.h"

namespace gpumend {

// Past this many different signals in one input, a new one displaces one that is less serious.
constexpr std::size_t max_signals_per_input = 4096;

// What one input held.
struct Findings {
  std::string file;
  std::vector<Signal> signals;
  std::set<unsigned> xids;
  std::map<std::string, Time> last_boot;  // by host, where the log dates it
  bool has_years = true;
  std::uint64_t lines = 0;
  std::uint64_t kernel_lines = 0;
  std::uint64_t prefixed_lines = 0;  // with a log's prefix, whoever wrote them
  std::uint64_t foreign_lines = 0;   // with no prefix, and not known as the kernel's
  std::uint64_t quoted_lines = 0;    // a GPU error's text, written by something other than the kernel
  std::uint64_t broken_lines = 0;    // an Xid or SXid line that could not be taken apart
  std::uint64_t lines_cut = 0;       // too long to read whole
  std::uint64_t signals_dropped = 0;
};

}  // namespace gpumend

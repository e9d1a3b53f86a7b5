#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/component.h"

namespace gpumend {

// When a line was written, by the node's own clocks. It relates lines of one node and sets no deadline.
struct Stamp {
  std::optional<std::chrono::microseconds> uptime;
  std::optional<Time> wall;

  bool operator==(const Stamp&) const = default;
};

// `to` minus `from`, by a clock that both have.
[[nodiscard]] std::optional<std::chrono::microseconds> elapsed(const Stamp& from, const Stamp& to);

// Counts stop here, so that no sum of them overflows.
constexpr std::uint64_t max_count = std::uint64_t{1} << 40U;

// One kind of event on one part, with its repeats folded in.
struct Signal {
  std::string signature;
  std::string host;  // as the evidence names it; may be empty
  Component component;
  std::optional<unsigned> xid;
  std::optional<unsigned> sxid;
  std::string link;        // the NVLink's number, where repeats are counted by link
  std::string process;     // the first that was named
  std::string file;        // in the engine: the check that found it, or empty for the kernel log
  std::uint64_t line = 0;  // of the first occurrence; in a node's live log, its position
  std::uint64_t last_line = 0;
  std::uint64_t count = 1;
  Stamp first;
  Stamp last;
  std::string text;  // the first occurrence
  bool earlier_boot = false;
  std::string detail;  // the figures behind a judgement: "x8, where its siblings have x16"

  bool operator==(const Signal&) const = default;
};

// Whether one is a repeat of the other.
[[nodiscard]] bool same_kind(const Signal& a, const Signal& b);

// Counts `later` into the signal of its kind, or appends it.
void fold(std::vector<Signal>& signals, const Signal& later);

}  // namespace gpumend

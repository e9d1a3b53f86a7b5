#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"
#include "detect/evidence/known_starts.h"
#include "detect/evidence/rank.h"

// The one place where prefixes come off a line, for every reader. A log's own prefix, such as syslog's, stays on:
// log_line.h takes that apart.
namespace gpumend {

// What other programs put before a line on its way here. The views point into the line.
struct Labels {
  std::string_view host;         // pdsh's "n1: ", or a list of hosts, as in clush's "n[1-3]: "
  bool surely_a_host = false;    // if not, it may be the line's own first word, such as "eth0:"
  std::string_view file;         // grep's "n1.dmesg:"
  std::string_view pod;          // of kubectl's "[pod/NAME/CONTAINER] ", or all of stern's "NAME CONTAINER "
  std::string_view sender;       // Ray's "(Worker pid=12, ip=10.0.0.1)", or the first of two hosts' labels
  std::optional<Time> time;      // when a container's runtime took the line
  std::optional<unsigned> task;  // srun's "3: ", which may be a rank or a whole node
  std::optional<unsigned> rank;  // PyTorch's "[rank3]:", and Open MPI's "[1,3]<stdout>:"
  std::string_view heading;      // the host of the section that the line is in
  std::string_view with_host;    // `text`, and the host's label if that stood right before it
  std::string_view text;
};

// Takes the labels off the lines of one input, along with line numbers, quotation marks and backticks.
//
// "alpha: " may be a host or the line's own first word, and "12: " may be a task or a line's number. The start of
// the input and the lines so far settle which it is.
class LabelReader {
 public:
  explicit LabelReader(KnownStarts starts = {}) : starts_(starts) {}

  // Call it with the input's first lines, before any call of `strip`.
  void study(std::span<const std::string> sample);
  // Adds the labels at the front of `line` to those that are `known`.
  [[nodiscard]] Labels strip(std::string_view line, Labels known = {});

 private:
  struct Taken {
    bool host = false;
    bool number = false;
  };

  [[nodiscard]] unsigned count_sterns_words(std::span<const std::string> sample) const;
  void take_plain_labels(Labels& line);
  bool take_line_number(std::string_view& text);
  bool take_file(std::string_view& text, Labels& labels);
  bool take_host(std::string_view& text, Labels& labels, bool is_second);
  bool take_word(std::string_view& text, Labels& labels, Taken& taken);

  KnownStarts starts_;
  // What the sample showed of every line.
  std::string margin_;
  unsigned sterns_words_ = 0;
  bool every_line_has_a_loops_label_ = false;
  bool every_line_has_a_host_ = false;
  bool every_line_has_a_number_ = false;
  std::set<std::string, std::less<>> hosts_;  // words that have proved to be hosts
  std::string last_file_;
  bool is_context_ = false;        // grep put a dash after this line's file
  std::uint64_t last_number_ = 0;  // of the line before, or 0 if it had none
};

// Strips a line that has no context, such as the message in a syslog record.
[[nodiscard]] Labels strip_labels(std::string_view line, Labels known = {});

// Whether a host could have this name. Programs and drivers that start their messages with their name are ruled out.
[[nodiscard]] bool could_be_host(std::string_view word);

}  // namespace gpumend

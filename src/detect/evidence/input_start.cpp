#include "detect/evidence/input_start.h"

#include <algorithm>
#include <utility>

#include "detect/evidence/line_splitter.h"

namespace gpumend {
namespace {

// NULs alone prove nothing: UTF-16 is full of them, and a crash leaves runs of them in a log.
bool looks_binary(std::string_view start) {
  const auto controls = std::ranges::count_if(
      start, [](char c) { return c > 0 && c < ' ' && !contains("\t\n\r\x1b\f\b\a\x0f", {&c, 1}); });
  return static_cast<std::size_t>(controls) * 50 > start.size() + 200;
}

bool looks_pickled(std::string_view start) {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

// Unless the text is the whole input, its last line may be cut off, and is left out.
std::vector<std::string> lines_of(std::string_view text, bool is_whole_input) {
  std::vector<std::string> all;
  LineSplitter lines;
  std::uint64_t number = 0;
  const auto keep_lines = [&] {
    while (const auto line = lines.next()) {
      if (!redraws(*line, std::exchange(number, line->number))) all.emplace_back(line->text);
    }
  };
  lines.feed(text);
  keep_lines();
  if (is_whole_input) {
    lines.feed_end();
    keep_lines();
  }
  return all;
}

std::vector<std::string> joined_again(LineJoiner joiner, const std::vector<std::string>& pieces) {
  std::vector<std::string> whole;
  for (const std::string& piece : pieces) {
    if (const auto line = joiner.feed({piece, 1})) whole.emplace_back(line->text);
  }
  if (const auto line = joiner.finish()) whole.emplace_back(line->text);
  return whole;
}

}  // namespace

std::optional<InputStart> study_start(const Catalog& catalog, std::string_view bytes, const StudyOptions& options) {
  if (looks_pickled(bytes)) return InputStart{InputForm::pickle};
  if (looks_binary(bytes.substr(0, form_bytes))) return InputStart{InputForm::binary};
  InputStart start{.sample = lines_of(bytes, options.is_whole_input)};
  if (options.may_be_wrapped) {
    start.wrapping = find_wrapping(catalog, start.sample);
    // The first line that shows a wrap may come late, and may be the one about the fault.
    if (!start.wrapping && !options.is_whole_input && options.may_ask_for_more && !rules_out_wrapping(start.sample))
      return std::nullopt;
  }
  if (bytes.size() > sample_bytes) start.sample = lines_of(bytes.substr(0, sample_bytes), false);
  if (start.wrapping) start.sample = joined_again(LineJoiner(catalog, *start.wrapping), start.sample);
  return start;
}

}  // namespace gpumend

#pragma once

#include <optional>
#include <string>

#include "detect/evidence/input_start.h"
#include "detect/evidence/labels.h"
#include "detect/evidence/line_filter.h"
#include "detect/evidence/line_router.h"
#include "detect/evidence/line_splitter.h"
#include "detect/evidence/wrapping.h"

namespace gpumend {

// Turns the bytes of one input into findings, in memory that does not grow with the input. The input may be of any
// kind, or of several kinds pasted together. This class only drives the stages, and none of them calls back:
//
//   study_start -> LineSplitter -> LineFilter -> LineJoiner -> LabelReader -> LineRouter -> Findings
class EvidenceReader {
 public:
  // After `read_whole` bytes, lines with no keyword are skipped. Readers may share `filter`, one at a time.
  EvidenceReader(const Catalog& catalog, LineFilter& filter, std::string_view file,
                 std::size_t read_whole = 64U << 10U);

  // Call it first for text that a person handed in, which a terminal or a mail program may have wrapped.
  void expect_wrapping() { may_be_wrapped_ = true; }

  // Returns false once more bytes would change nothing.
  bool feed(std::string_view bytes);
  // Call it once.
  [[nodiscard]] Findings finish();

 private:
  void read_start();
  void read_text(std::string_view bytes);
  void read_lines();
  void skip_lines_without_keywords();
  void read_line(Line line);
  void finish_text();

  const Catalog* catalog_;
  std::size_t read_whole_;
  bool may_be_wrapped_ = false;
  std::optional<InputForm> form_;  // unset until the start has been studied
  std::string held_;               // the start until then, and afterwards all of a pickle
  std::size_t start_bytes_ = sample_bytes;
  std::uint64_t bytes_read_ = 0;
  bool scanned_ = false;  // whether the filter has seen the bytes that were fed last
  std::uint64_t line_number_ = 0;
  std::string line_labels_;  // the text of this line's labels, which also hold for a progress bar's updates to it
  std::string update_;       // such an update, with those labels before it

  LineSplitter lines_;
  LineFilter* filter_;
  std::optional<LineJoiner> joiner_;  // only for an input that was wrapped
  LabelReader labels_;
  LineRouter router_;
};

}  // namespace gpumend

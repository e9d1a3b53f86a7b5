#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "detect/evidence/documents.h"
#include "detect/evidence/headings.h"
#include "detect/evidence/job/job_reader.h"
#include "detect/evidence/kernel_log.h"
#include "detect/evidence/line_splitter.h"
#include "detect/evidence/origins.h"
#include "detect/evidence/skimmer.h"
#include "detect/evidence/tools/tool.h"
#include "detect/evidence/wrapping.h"

namespace gpumend {

// Every line that can matter holds one of these, or follows one that does in a tool's output.
[[nodiscard]] std::vector<std::string> keywords(const Catalog& catalog);

// Reads one input of any kind, or of several kinds pasted together, in memory that does not grow with it.
class EvidenceReader {
 public:
  // Past `read_whole` bytes, lines with no key word are passed over. Readers may share `skimmer`, one at a time.
  EvidenceReader(const Catalog& catalog, Skimmer& skimmer, std::string_view file, std::size_t read_whole = 64U << 10U);
  EvidenceReader(const EvidenceReader&) = delete;
  EvidenceReader& operator=(const EvidenceReader&) = delete;
  ~EvidenceReader() = default;

  // For text that a person handed in, and that a terminal or a mail program may have wrapped. Call it first.
  void expect_wrapping() { may_be_wrapped_ = true; }

  // False once more bytes would change nothing.
  bool feed(std::string_view bytes);
  // Call once.
  [[nodiscard]] Findings finish();

 private:
  enum class Form : std::uint8_t { undecided, text, pickle, binary };
  struct Awake {
    std::unique_ptr<Tool> tool;
    unsigned misses = 0;
  };
  // The output of one host. A parallel shell interleaves several.
  struct Stream {
    DocumentCollector documents;
    std::map<std::size_t, Awake> tools;
    std::uint64_t last_heard = 0;
    [[nodiscard]] bool idle() const { return tools.empty() && !documents.active(); }
  };
  using Streams = std::map<std::string, Stream, std::less<>>;

  void decide_form();
  [[nodiscard]] bool study_start();
  void split(std::string_view bytes);
  [[nodiscard]] std::size_t skippable(std::string_view text, bool fresh);
  void read_piece(std::string_view piece);
  void read_line(std::string_view text, std::uint64_t number);
  void read_record(Labels labels);
  [[nodiscard]] bool recognises(std::string_view rest, std::string_view whole) const;
  void read_output(Labels labels, const LogLine& prefix);
  void look_behind_prefix(const Line& line);
  bool read_bug_report(std::string_view text);
  bool read_with_tools(const Labels& labels, const Line& line);
  bool read_program_message(Labels labels, const LogLine& prefix, const Line& line);
  void close(Streams::iterator stream);

  const Catalog* catalog_;
  Skimmer* skimmer_;
  std::size_t read_whole_;
  Form form_ = Form::undecided;
  std::string held_;  // the start, until it shows the form; all of a pickle
  std::size_t to_hold_;
  std::uint64_t bytes_ = 0;
  bool scanned_ = false;
  bool tool_read_last_line_ = false;
  std::uint64_t lines_offered_ = 0;
  bool may_be_wrapped_ = false;
  std::uint64_t line_number_ = 0;
  std::string line_prefix_;  // the labels of the line, for what follows a carriage return in it
  std::string line_start_;   // the first characters of the line
  std::string usual_start_;  // those of the kernel's last line
  std::optional<unsigned> last_rank_;
  std::string last_sender_;
  std::string possible_prefix_;     // words before a tool's output on the last line; a prefix if the next has them too
  std::uint64_t failed_fetch_ = 0;  // the line where dmesg or ssh says that it could not get a host's log
  unsigned bug_reports_ = 0;
  unsigned unread_starts_ = 0;
  std::uint64_t prefixed_output_ = 0;  // the line where a tool's output starts behind an unknown prefix
  LineSplitter lines_;
  std::optional<LineJoiner> joiner_;
  LabelReader labels_;
  Headings headings_;
  KernelLogReader kernel_;
  Findings findings_;
  JobReader job_;
  Streams streams_;
  Origins origins_;
};

}  // namespace gpumend

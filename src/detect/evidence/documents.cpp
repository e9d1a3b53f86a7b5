#include "detect/evidence/documents.h"

#include <algorithm>

#include "detect/evidence/job/flight_recorder.h"
#include "detect/evidence/line_splitter.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

bool opens_json(std::string_view line) {
  const bool list = consume(line, "[");
  line = trim(line);
  if (line.empty()) return list;
  return consume(line, "{") && (line.empty() || trim(line).starts_with('"'));
}

bool opens_xml(std::string_view line) {
  return line.starts_with("<nvidia_smi_log") || (line.starts_with("<?xml") && contains(line, "<nvidia_smi_log"));
}

// This keeps a log that follows a cut-off document from being read as more of the document.
bool continues_json(std::string_view line) {
  if (line.starts_with('[')) return !contains(line, "] ");
  return contains("\"{}],", line.substr(0, 1)) || line.find_first_of(" :") == std::string_view::npos;
}

long nesting(std::string_view line) {
  long change = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      at += c == '\\' ? 1 : 0;
    } else {
      change += (c == '{' || c == '[' ? 1 : 0) - (c == '}' || c == ']' ? 1 : 0);
    }
  }
  return change;
}

bool read_tree(const Tree& tree, Recorder& recorder) {
  constexpr std::array readers{read_probe_json, read_flight_dump, read_smartctl_json,
                               read_dcgm_json,  read_redfish,     read_amd_json};
  return std::ranges::any_of(readers, [&](const auto reader) { return reader(tree.root(), recorder); });
}

}  // namespace

bool opens_document(std::string_view line) { return opens_json(line) || opens_xml(line); }

bool DocumentCollector::read(const Line& line, Recorder& recorder) {
  const bool broken_off = (form_ == Form::json && !continues_json(line.text)) ||
                          (form_ == Form::xml && !line.text.starts_with('<') && contains(line.text, ": "));
  if (broken_off) end(recorder);
  if (!active()) {
    if (!opens_document(line.text)) return false;
    form_ = opens_xml(line.text) ? Form::xml : Form::json;
    first_line_ = last_line_ = line.number;
    depth_ = 0;
  }
  // JSON on one line that no reader knows may be a line of a job's log.
  return !append(line) || end(recorder) || first_line_ != line.number;
}

// Returns whether the document is whole.
bool DocumentCollector::append(const Line& line) {
  const std::uint64_t breaks = line.number - std::exchange(last_line_, line.number);
  too_large_ = too_large_ || text_.size() + breaks + line.text.size() > max_document_bytes;
  if (!too_large_) text_.append(breaks, '\n').append(line.text);
  if (form_ == Form::xml) return contains(line.text, "</nvidia_smi_log>");
  depth_ += nesting(line.text);
  return depth_ <= 0;
}

bool DocumentCollector::end(Recorder& recorder) {
  const std::string text = std::exchange(text_, {});
  if (std::exchange(too_large_, false)) {
    recorder.problem(fmt::format("the document at line {} is larger than {} MiB, and only its start was read",
                                 first_line_, max_document_bytes >> 20U));
  }
  if (std::exchange(form_, Form::none) == Form::xml) {
    read_nvidia_xml(text, first_line_, recorder);
    return true;
  }
  Tree tree;
  // A number at the very end was cut short.
  const Result<> parsed =
      parse_json(std::string_view(text).substr(0, text.find_last_not_of("0123456789.") + 1), first_line_, tree);
  const bool known = read_tree(tree, recorder);
  // Programs print their settings in braces, and not always as JSON.
  if (!parsed && (known || first_line_ == 1)) recorder.problem(parsed.error().message);
  return known;
}

void DocumentCollector::finish(Recorder& recorder) {
  if (active()) end(recorder);
}

void read_pickle(std::string_view bytes, Recorder& recorder) {
  if (bytes.size() > max_pickle_bytes)
    return recorder.problem(fmt::format("its pickle is larger than {} MiB", max_pickle_bytes >> 20U));
  Tree tree;
  if (const auto parsed = parse_pickle(bytes, tree); !parsed) {
    recorder.problem(parsed.error().message);
    // A data set or a checkpoint may lie beside the logs. It is not evidence, so it is not reported as unread.
    if (contains(bytes.substr(0, 256), "version")) recorder.understood(flight_recorder);
  } else if (!read_flight_dump(tree.root(), recorder)) {
    recorder.problem("it is a pickle, but not a flight-recorder dump");
  }
}

}  // namespace gpumend

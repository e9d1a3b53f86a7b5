#include "evidence/reader.h"

#include <algorithm>

namespace gpumend {
namespace {

constexpr std::size_t sample_bytes = 4096;
// A tool's reader goes back to sleep after this many lines in a row that are not the tool's.
constexpr unsigned patience = 200;
constexpr std::size_t max_streams = 4096;
constexpr std::string_view syslog_break = "#012";

// NULs alone prove nothing: UTF-16 is full of them, and a crash leaves runs of them in a log.
bool looks_binary(std::string_view start) {
  const auto controls =
      std::ranges::count_if(start, [](char c) { return c > 0 && c < ' ' && !contains("\t\n\r\x1b\f\b", {&c, 1}); });
  return static_cast<std::size_t>(controls) * 50 > start.size() + 200;
}

bool looks_pickled(std::string_view start) {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

std::string host_of(const Labels& labels) {
  if (!labels.host.empty()) return std::string(labels.host);
  return labels.task ? fmt::format("task {}", *labels.task) : std::string(labels.heading);
}

template <class T>
void move_into(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

}  // namespace

std::vector<std::string> keywords(const Catalog& catalog) {
  std::vector<std::string> all{"________________", "journalctl -b -", "uname: Linux ", "Start of NVIDIA bug report",
                               "<nvidia_smi_log"};
  std::ranges::copy(heading_keywords(), std::back_inserter(all));
  std::ranges::copy(kernel_keywords(), std::back_inserter(all));
  for (const Speaker speaker : {Speaker::kernel, Speaker::program, Speaker::job}) {
    for (const auto& entry : catalog.messages(speaker).entries) std::ranges::copy(entry.keys, std::back_inserter(all));
  }
  for (const ToolKind& kind : tool_kinds()) all.insert(all.end(), kind.keywords.begin(), kind.keywords.end());
  for (const std::string_view each : job_keywords()) all.emplace_back(each);
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  const std::vector<std::string> found = all;
  std::erase_if(all, [&](const std::string& word) {
    return std::ranges::any_of(
        found, [&](const std::string& part) { return part.size() < word.size() && contains(word, part); });
  });
  return all;
}

EvidenceReader::EvidenceReader(const Catalog& catalog, Skimmer& skimmer, std::string_view file, std::size_t read_whole)
    : catalog_(&catalog),
      skimmer_(&skimmer),
      read_whole_(read_whole),
      kernel_(catalog, KernelLogReader::Source::saved, printable(file)),
      findings_{.file = printable(file)},
      job_(catalog, findings_) {}

bool EvidenceReader::feed(std::string_view bytes) {
  if (form_ == Form::undecided) {
    const std::string_view start = bytes.substr(0, sample_bytes - held_.size());
    held_ += start;
    bytes.remove_prefix(start.size());
    if (held_.size() < sample_bytes) return true;
    decide_form();
  }
  if (form_ == Form::text) split(bytes);
  if (form_ == Form::pickle) held_ += bytes.substr(0, max_pickle_bytes + 1 - held_.size());
  return form_ != Form::binary && held_.size() <= max_pickle_bytes;
}

void EvidenceReader::decide_form() {
  if (looks_pickled(held_)) {
    form_ = Form::pickle;
  } else if (looks_binary(held_)) {
    form_ = Form::binary;
  } else {
    form_ = Form::text;
    split(std::exchange(held_, {}));
  }
}

void EvidenceReader::split(std::string_view bytes) {
  lines_.feed(
      bytes, [this](std::string_view line) { read_line(line); },
      [this](std::string_view text, bool fresh) { return skippable(text, fresh); });
  bytes_ += bytes.size();
}

std::size_t EvidenceReader::skippable(std::string_view text, bool fresh) {
  scanned_ = scanned_ && !fresh;
  if (bytes_ < read_whole_ || !streams_.empty()) return 0;
  if (!std::exchange(scanned_, true)) skimmer_->scan(text);
  return skimmer_->skippable(text);
}

void EvidenceReader::read_line(std::string_view text) {
  tool_read_last_line_ = false;
  // Hosts that have fallen silent must not keep every later line from being skimmed.
  if (!streams_.empty() && ++lines_offered_ % max_streams == 0) {
    for (auto at = streams_.begin(); at != streams_.end();) {
      const auto stream = at++;
      if (stream->second.last_heard + (4 * max_streams) < lines_offered_) close(stream);
    }
  }
  if (!contains(text, syslog_break) || opens_document(trim(text))) return read_record(text);

  // What follows a break is still the words of whoever wrote the record.
  const LogLine prefix = parse_log_line(strip_labels(text).with_host);
  const bool foreign = prefix.origin == Origin::user_space || prefix.sequence || quotes_users(prefix.message);
  if (foreign) kernel_.read(text, lines_.line_number());
  if (foreign) text = prefix.message;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(syslog_break));
    text.remove_prefix(std::min(text.size(), piece.size() + syslog_break.size()));
    if (foreign) {
      read_output(strip_labels(piece), prefix);
    } else {
      read_record(piece);
    }
  }
}

void EvidenceReader::read_record(std::string_view text) {
  if (headings_.read(text)) return;
  Labels labels = strip_labels(text);
  const bool labelled = labels.task || (!labels.host.empty() && catalog_->opens_like_the_kernel(labels.text));
  const auto [prefix, judged] = labelled ? kernel_.read(labels.text, lines_.line_number(), host_of(labels))
                                         : kernel_.read(labels.with_host, lines_.line_number(), headings_.host());
  labels.heading = headings_.host();
  if (!prefix.host.empty() && (labels.task || !labels.host.empty() || !labels.heading.empty()))
    note_alias(host_of(labels), prefix.host);
  if (judged || (prefix.stamp.uptime && prefix.origin == Origin::kernel)) return;
  if (prefix.origin == Origin::unknown && !prefix.stamp.wall) return read_output(labels, prefix);
  read_output(strip_labels(prefix.message, labels), prefix);
}

// Some lines behind a label name their host, and the others are of that host too, unless there are several.
void EvidenceReader::note_alias(const std::string& label, std::string_view host) {
  if (label == host || aliases_.size() >= max_streams) return;
  const auto [alias, fresh] = aliases_.try_emplace(label, printable(host, 253));
  if (!fresh && alias->second != host) alias->second = label;
}

void EvidenceReader::read_output(Labels labels, const LogLine& prefix) {
  const Line line{trim(labels.text), lines_.line_number()};
  if (line.text.empty()) return;
  if (!prefix.host.empty()) labels.host = prefix.host;
  if (prefix.origin != Origin::kernel || !streams_.empty()) {
    tool_read_last_line_ = read_with_tools(labels, line);
    if (tool_read_last_line_ || read_bug_report(line.text) || read_program_message(labels, prefix, line)) return;
  }
  job_.read(labels, prefix, line);
}

// nvidia-bug-report.sh joins many logs and outputs, and some logs are of earlier boots.
bool EvidenceReader::read_bug_report(std::string_view text) {
  if (text.starts_with("Start of NVIDIA bug report")) {
    findings_.sources.emplace(bug_report);
  } else if (consume(text, "uname: Linux ")) {
    if (findings_.hosts.size() < max_streams) findings_.hosts.insert(printable(text.substr(0, text.find(' ')), 253));
  } else if (text.starts_with("________________") || (text.starts_with("/var/log/") && text.ends_with(':'))) {
    kernel_.begin_section(false);
  } else if (consume(text, "journalctl -b -") && text.ends_with(':')) {
    findings_.sources.emplace(bug_report);
    kernel_.begin_section(to_number<unsigned>(text.substr(0, text.size() - 1)) > 0U);
  } else {
    return false;
  }
  return true;
}

bool EvidenceReader::read_with_tools(const Labels& labels, const Line& line) {
  const std::string host = host_of(labels);
  const auto& kinds = tool_kinds();
  const auto wakes = [&](const ToolKind& kind) {
    return std::ranges::any_of(kind.keywords, [&](std::string_view word) { return contains(line.text, word); });
  };
  auto found = streams_.find(host);
  if (found == streams_.end()) {
    if (!opens_document(line.text) && std::ranges::none_of(kinds, wakes)) return false;
    if (streams_.size() >= max_streams) close(streams_.begin());
    found = streams_.try_emplace(host).first;
  }
  Stream& stream = found->second;
  stream.last_heard = lines_offered_;
  Recorder recorder(*catalog_, findings_, host);
  bool taken = stream.documents.read(line, recorder);
  for (std::size_t kind = 0; kind < kinds.size() && !stream.documents.active(); ++kind) {
    auto awake = stream.tools.find(kind);
    if (awake == stream.tools.end()) {
      if (line.text.size() > max_line_bytes || !wakes(kinds[kind])) continue;
      awake = stream.tools.emplace(kind, Awake{kinds[kind].make(), patience}).first;
    }
    if (awake->second.tool->read(line, recorder)) {
      taken = true;
      awake->second.misses = 0;
    } else if (++awake->second.misses > patience) {
      awake->second.tool->finish(recorder);
      stream.tools.erase(awake);
    }
  }
  if (stream.idle()) streams_.erase(found);
  return taken;
}

bool EvidenceReader::read_program_message(const Labels& labels, const LogLine& prefix, const Line& line) {
  // "ib0: " opens a message, though it looks like a host's label.
  const std::string_view message = trim(labels.with_host);
  const MessageRules& rules = catalog_->messages(Speaker::program);
  auto match = rules.match(message);
  if (!match && message.size() != line.text.size()) match = rules.match(line.text);
  if (!match) return false;
  const bool is_device = labels.host == match->device;
  Recorder recorder(*catalog_, findings_, is_device ? "" : host_of(labels));
  if (!match->source.empty()) recorder.understood(match->source);
  if (match->signature.empty()) return true;
  if (prefix.stamp.wall) {
    kernel_.add_beside(signal_of(*catalog_, *match), message);
  } else {
    recorder.add(recorder.make(*match, {message, line.number}));
  }
  return true;
}

void EvidenceReader::close(Streams::iterator stream) {
  Recorder recorder(*catalog_, findings_, stream->first);
  stream->second.documents.finish(recorder);
  for (auto& [kind, awake] : stream->second.tools) awake.tool->finish(recorder);
  streams_.erase(stream);
}

Findings EvidenceReader::finish() {
  if (form_ == Form::undecided) decide_form();
  Recorder recorder(*catalog_, findings_);
  if (form_ == Form::pickle && held_.size() > max_pickle_bytes) {
    recorder.problem(fmt::format("its pickle is larger than {} MiB", max_pickle_bytes >> 20U));
  } else if (form_ == Form::pickle) {
    read_pickle(held_, recorder);
  }
  lines_.finish([&](std::string_view line) {
    read_line(line);
    const bool in_a_number = !line.empty() && line.back() >= '0' && line.back() <= '9';
    if (tool_read_last_line_ && in_a_number)
      recorder.remark("it ends in a number with no line end, which may have been cut off");
  });
  while (!streams_.empty()) close(streams_.begin());
  job_.finish();

  Findings all = kernel_.take();
  all.binary = form_ == Form::binary;
  all.lines_cut = lines_.lines_cut();
  all.signals_dropped += findings_.signals_dropped;
  all.hosts.merge(findings_.hosts);
  all.xids.merge(findings_.xids);
  move_into(findings_.signals, all.signals);
  all.sources = std::move(findings_.sources);
  if (!findings_.driver_version.empty()) all.driver_version = std::move(findings_.driver_version);
  all.readings = std::move(findings_.readings);
  all.sweeps = std::move(findings_.sweeps);
  all.job = std::move(findings_.job);
  all.problems = std::move(findings_.problems);
  all.remarks = std::move(findings_.remarks);
  const auto rename = [&](std::string& host) {
    if (const auto alias = aliases_.find(host); alias != aliases_.end()) host = alias->second;
  };
  for (Signal& each : all.signals) rename(each.host);
  for (Reading& each : all.readings) rename(each.host);
  for (const auto& [label, host] : aliases_) {
    if (all.hosts.erase(label) > 0) all.hosts.insert(host);
  }
  return all;
}

}  // namespace gpumend

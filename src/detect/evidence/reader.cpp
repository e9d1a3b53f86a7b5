#include "detect/evidence/reader.h"

#include <algorithm>

namespace gpumend {
namespace {

// The first shows whether an input is text, and the second what was done to its lines.
constexpr std::size_t form_bytes = 4096;
constexpr std::size_t sample_bytes = 32U << 10U;
constexpr std::size_t sample_growth = 8;
// A tool's reader goes back to sleep after this many lines in a row that are not the tool's.
constexpr unsigned patience = 200;
constexpr std::size_t max_streams = 4096;
constexpr std::string_view syslog_break = "#012";
constexpr auto fetch_errors =
    words("dmesg: read kernel buffer failed", "ssh: connect to host", "ssh: Could not resolve");

// NULs alone prove nothing: UTF-16 is full of them, and a crash leaves runs of them in a log.
bool looks_binary(std::string_view start) {
  const auto controls = std::ranges::count_if(
      start, [](char c) { return c > 0 && c < ' ' && !contains("\t\n\r\x1b\f\b\a\x0f", {&c, 1}); });
  return static_cast<std::size_t>(controls) * 50 > start.size() + 200;
}

bool looks_pickled(std::string_view start) {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

// A progress bar redraws its line after a carriage return. In a file with no other line ends, all lines have the
// number 1.
bool is_update(std::uint64_t number, std::uint64_t number_before) { return number == number_before && number > 1; }

// Unless the text `is_all` of an input, its last line is cut off, and left out.
std::vector<std::string> lines_of(std::string_view text, bool is_all) {
  std::vector<std::string> all;
  LineSplitter lines;
  std::uint64_t number = 0;
  const LineSplitter::Sink keep = [&](std::string_view line) {
    if (!is_update(lines.line_number(), std::exchange(number, lines.line_number()))) all.emplace_back(line);
  };
  lines.feed(text, keep);
  if (is_all) lines.finish(keep);
  return all;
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
  all.insert(all.end(), fetch_errors.begin(), fetch_errors.end());
  std::ranges::copy(kernel_keywords(), std::back_inserter(all));
  for (const LogOrigin log_origin : {LogOrigin::kernel, LogOrigin::program, LogOrigin::job}) {
    for (const auto& entry : catalog.messages(log_origin).entries)
      std::ranges::copy(entry.keys, std::back_inserter(all));
  }
  for (const ToolKind& kind : tool_kinds()) std::ranges::move(kind.spellings(), std::back_inserter(all));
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
      to_hold_(sample_bytes),
      labels_([this](std::string_view rest, std::string_view whole) { return recognises(rest, whole); }),
      kernel_(catalog, KernelLogReader::Source::saved, printable(file)),
      findings_{.file = printable(file)},
      job_(catalog, findings_) {}

bool EvidenceReader::feed(std::string_view bytes) {
  while (form_ == Form::undecided) {
    const std::string_view start = bytes.substr(0, to_hold_ - held_.size());
    held_ += start;
    bytes.remove_prefix(start.size());
    if (held_.size() < to_hold_) return true;
    decide_form();
  }
  if (form_ == Form::text) split(bytes);
  if (form_ == Form::pickle) held_ += bytes.substr(0, max_pickle_bytes + 1 - held_.size());
  return form_ != Form::binary && held_.size() <= max_pickle_bytes;
}

void EvidenceReader::decide_form() {
  if (looks_pickled(held_)) {
    form_ = Form::pickle;
  } else if (looks_binary(std::string_view(held_).substr(0, form_bytes))) {
    form_ = Form::binary;
  } else if (study_start()) {
    form_ = Form::text;
    const std::string start = std::exchange(held_, {});
    // Skimming can begin only between two pieces.
    for (std::string_view rest = start; !rest.empty(); rest = std::string_view(start).substr(bytes_))
      split(bytes_ < read_whole_ ? rest.substr(0, form_bytes) : rest);
  }
}

// Learns what was done to the lines. Returns false if that takes a longer start.
bool EvidenceReader::study_start() {
  const bool is_all = held_.size() < to_hold_;
  std::vector<std::string> sample = lines_of(held_, is_all);
  const auto wrapping = may_be_wrapped_ ? find_wrapping(*catalog_, sample) : std::nullopt;
  // The first line to show a wrap may be the one about the fault.
  if (may_be_wrapped_ && !wrapping && !is_all && to_hold_ < read_whole_ * sample_growth &&
      !rules_out_wrapping(sample)) {
    to_hold_ *= sample_growth;
    return false;
  }
  if (held_.size() > sample_bytes) sample = lines_of(std::string_view(held_).substr(0, sample_bytes), false);
  if (wrapping) {
    const LineJoiner::Sink keep_whole = [&](std::string_view line, std::uint64_t) { sample.emplace_back(line); };
    LineJoiner trial = joiner_.emplace(*catalog_, *wrapping);
    for (const std::string& piece : std::exchange(sample, {})) trial.feed(piece, 1, keep_whole);
    trial.finish(keep_whole);
  }
  labels_.study(sample);
  return true;
}

void EvidenceReader::split(std::string_view bytes) {
  lines_.feed(
      bytes, [this](std::string_view line) { read_piece(line); },
      [this](std::string_view text, bool fresh) { return skippable(text, fresh); });
  bytes_ += bytes.size();
}

std::size_t EvidenceReader::skippable(std::string_view text, bool fresh) {
  scanned_ = scanned_ && !fresh;
  if (bytes_ < read_whole_ || !streams_.empty() || joiner_) return 0;
  if (!std::exchange(scanned_, true)) skimmer_->scan(text);
  const std::size_t size = skimmer_->skippable(text);
  // An unknown heading has no key word.
  return kernel_.watches_for_gap() ? lines_like(usual_start_, text.substr(0, size)) : size;
}

void EvidenceReader::read_piece(std::string_view piece) {
  if (!joiner_) return read_line(piece, lines_.line_number());
  joiner_->feed(piece, lines_.line_number(), std::bind_front(&EvidenceReader::read_line, this));
}

void EvidenceReader::read_line(std::string_view text, std::uint64_t number) {
  std::string labelled;
  const bool update = is_update(number, std::exchange(line_number_, number));
  if (update && !line_prefix_.empty() && strip_labels(text).text.size() == text.size())
    text = labelled.append(line_prefix_).append(text);
  tool_read_last_line_ = false;
  line_start_ = text.substr(0, 2);
  // Hosts that have fallen silent must not keep every later line from being skimmed.
  if (!streams_.empty() && ++lines_offered_ % max_streams == 0) {
    for (auto at = streams_.begin(); at != streams_.end();) {
      const auto stream = at++;
      if (stream->second.last_heard + (4 * max_streams) < lines_offered_) close(stream);
    }
  }
  Labels labels = labels_.strip(text);
  if (!update) line_prefix_ = text.ends_with(labels.text) ? text.substr(0, text.size() - labels.text.size()) : "";
  if (!contains(labels.text, syslog_break) || opens_document(trim(labels.text))) return read_record(labels);

  // What follows a break is still the words of whoever wrote the record.
  const LogLine prefix = parse_log_line(labels.text);
  const bool foreign = prefix.origin == Origin::user_space || prefix.sequence || quotes_users(prefix.message);
  if (foreign) kernel_.read(labels.text, line_number_, origins_.name_for(labels));
  for (text = foreign ? prefix.message : labels.text; !text.empty();) {
    const std::string_view piece = text.substr(0, text.find(syslog_break));
    text.remove_prefix(std::min(text.size(), piece.size() + syslog_break.size()));
    if (foreign) {
      read_output(strip_labels(piece, labels), prefix);
    } else {
      read_record(strip_labels(piece, labels));
    }
  }
}

void EvidenceReader::read_record(Labels labels) {
  if (!labels.task && !labels.rank && headings_.read(labels.surely_a_host ? "" : labels.with_host)) {
    if (may_reach_another_host(labels.with_host)) kernel_.mark_gap(line_number_);
    return;
  }
  // Two ranks or senders may or may not share a host.
  if (labels.rank != last_rank_ || labels.sender != last_sender_) {
    kernel_.mark_gap(line_number_);
    last_rank_ = labels.rank;
    last_sender_ = labels.sender;
  }
  labels.heading = headings_.host();
  if (labels.file.empty()) labels.file = headings_.file();
  // To the kernel's rules, a word that has not proved to be a host is the start of the message.
  Labels sure = labels;
  if (!labels.host.empty() && !labels.surely_a_host && labels.with_host.size() > labels.text.size()) {
    sure.host = {};
    sure.text = labels.with_host;
  }
  const std::string name = origins_.name_for(sure);
  const auto [prefix, judged] = kernel_.read(sure.text, line_number_, name);
  if (!prefix.host.empty() && !name.empty()) origins_.note_host(name, prefix.host);
  if (prefix.origin == Origin::kernel) usual_start_ = line_start_;
  if (judged || (prefix.stamp.uptime && prefix.origin == Origin::kernel)) return;
  if (prefix.origin == Origin::unknown && !prefix.stamp.wall) return read_output(labels, prefix);
  read_output(strip_labels(prefix.message, labels), prefix);
}

bool EvidenceReader::recognises(std::string_view rest, std::string_view whole) const {
  const LogLine line = parse_log_line(rest);
  if (line.origin == Origin::kernel || !line.host.empty() || catalog_->opens_like_the_kernel(trim(rest))) return true;
  const MessageRules& rules = catalog_->messages(LogOrigin::kernel);
  return (rules.match(rest) && !rules.match(whole)) || tool_starting_at(*catalog_, trim(rest)) != nullptr;
}

// For a line with a tool's key word that no tool read.
void EvidenceReader::look_behind_prefix(const Line& line) {
  constexpr unsigned most_lines = 64;
  constexpr std::size_t longest_prefix = 60;
  if (prefixed_output_ > 0 || ++unread_starts_ > most_lines) return;
  const std::string_view text = line.text.substr(0, longest_prefix + 400);
  for (auto at = text.find(' '); at < longest_prefix; at = text.find(' ', at + 1)) {
    // A prefix ends in a mark or a number. After a word, this may be a sentence that mentions the same thing.
    const bool after_word = contains("abcdefghijklmnopqrstuvwxyz :", lower(text.substr(at - 1, 1)));
    if (tool_starting_at(*catalog_, trim(text.substr(at))) == nullptr) continue;
    if (!after_word) prefixed_output_ = line.number;
    if (possible_prefix_.empty()) possible_prefix_ = trim(text.substr(0, at));
  }
}

void EvidenceReader::read_output(Labels labels, const LogLine& prefix) {
  const Line line{trim(labels.text), line_number_};
  if (line.text.empty()) return;
  if (const std::string before = std::exchange(possible_prefix_, {});
      !before.empty() && line.text.starts_with(before) && prefixed_output_ == 0) {
    prefixed_output_ = line.number;
  }
  // Only among several hosts: on one, dmesg is simply run again with sudo.
  if (prefix.origin == Origin::unknown && !labels.host.empty() &&
      std::ranges::any_of(fetch_errors, [&](std::string_view error) { return line.text.starts_with(error); })) {
    failed_fetch_ = line.number;
  }
  if (!prefix.host.empty()) {
    labels.host = prefix.host;
    labels.file = labels.pod = labels.sender = {};
  }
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
    ++bug_reports_;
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
  const std::string host = origins_.name_for(labels);
  const auto& kinds = tool_kinds();
  const auto wakes = [&](const ToolKind& kind) { return kind.wakes_at(line.text); };
  auto found = streams_.find(host);
  if (found == streams_.end()) {
    if (!opens_document(line.text) && std::ranges::none_of(kinds, wakes)) return false;
    if (streams_.size() >= max_streams) close(streams_.begin());
    found = streams_.try_emplace(host).first;
  }
  Stream& stream = found->second;
  stream.last_heard = lines_offered_;
  Recorder recorder(*catalog_, findings_, host);
  bool woke = false;
  bool taken = stream.documents.read(line, recorder);
  for (std::size_t kind = 0; kind < kinds.size() && !stream.documents.active(); ++kind) {
    auto awake = stream.tools.find(kind);
    if (awake == stream.tools.end()) {
      if (line.text.size() > max_line_bytes || !wakes(kinds[kind])) continue;
      awake = stream.tools.emplace(kind, Awake{kinds[kind].make(), patience}).first;
      woke = true;
    }
    if (awake->second.tool->read(line, recorder)) {
      taken = true;
      awake->second.misses = 0;
    } else if (++awake->second.misses > patience) {
      awake->second.tool->finish(recorder);
      stream.tools.erase(awake);
    }
  }
  if (!taken && woke) look_behind_prefix(line);
  if (stream.idle()) streams_.erase(found);
  return taken;
}

bool EvidenceReader::read_program_message(Labels labels, const LogLine& prefix, const Line& line) {
  // "ib0: " opens a message, though it looks like a host's label.
  const std::string_view message = trim(labels.with_host);
  const MessageRules& rules = catalog_->messages(LogOrigin::program);
  auto match = rules.match(message);
  if (!match && message.size() != line.text.size()) match = rules.match(line.text);
  if (!match) return false;
  if (labels.host == match->device) labels.host = {};
  if (labels.host.empty() && prefix.origin == Origin::unknown) labels.host = syslog_host_within(line.text);
  Recorder recorder(*catalog_, findings_, origins_.name_for(labels));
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
    read_piece(line);
    const bool in_a_number = !line.empty() && line.back() >= '0' && line.back() <= '9';
    if (tool_read_last_line_ && in_a_number)
      recorder.remark("it ends in a number with no line end, which may have been cut off");
  });
  if (joiner_) {
    joiner_->finish(std::bind_front(&EvidenceReader::read_line, this));
    recorder.problem(
        fmt::format("its lines were wrapped at about {} columns, and something may have been lost in "
                    "joining them; hand in the output as the program wrote it",
                    joiner_->width()));
  }
  while (!streams_.empty()) close(streams_.begin());
  job_.finish();
  // Jobs copy tools' output into their logs, behind a logger's prefix.
  if (prefixed_output_ > 0 && !findings_.sources.contains("job log")) {
    recorder.problem(
        fmt::format("the output at line {} is behind an unknown prefix, and was not read", prefixed_output_));
  }
  if (failed_fetch_ > 0 && !findings_.sources.contains("job log"))
    recorder.problem(fmt::format("line {} says that a host's output could not be collected", failed_fetch_));
  // All sections of one bug report are of one host.
  if (!kernel_.doubt().empty() && bug_reports_ != 1) recorder.problem(kernel_.doubt());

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
  origins_.rename_in(all);
  return all;
}

}  // namespace gpumend

#include "detect/evidence/line_router.h"

#include <algorithm>

namespace gpumend {
namespace {

constexpr std::size_t max_hosts_in_bug_reports = 4096;
// rsyslog writes this in place of a line break inside a record.
constexpr std::string_view syslog_break = "#012";
constexpr auto fetch_errors =
    words("dmesg: read kernel buffer failed", "ssh: connect to host", "ssh: Could not resolve");

}  // namespace

std::vector<std::string> router_keywords() {
  std::vector<std::string> all{"________________", "journalctl -b -", "uname: Linux ", "Start of NVIDIA bug report",
                               "<nvidia_smi_log"};
  all.insert(all.end(), fetch_errors.begin(), fetch_errors.end());
  return all;
}

LineRouter::LineRouter(const Catalog& catalog, std::string_view file)
    : catalog_(&catalog),
      kernel_(catalog, KernelLogReader::Source::saved, printable(file)),
      findings_{.file = printable(file)},
      tools_(catalog, findings_),
      job_(catalog, findings_) {}

std::size_t LineRouter::skippable(std::string_view lines) const {
  // An unknown heading has no keyword. While one could matter, only lines that start like the kernel's are skipped.
  return kernel_.watches_for_gap() ? lines_like(kernel_line_start_, lines) : lines.size();
}

void LineRouter::read(const Line& line, const Labels& labels) {
  line_number_ = line.number;
  line_start_ = line.text.substr(0, 2);
  tool_read_last_line_ = false;
  if (tools_.active()) tools_.count_line();
  if (!contains(labels.text, syslog_break) || opens_document(trim(labels.text))) return read_record(labels);

  // The text after a break has the same writer as the record, so a user's text cannot pass for the kernel's.
  const LogLine prefix = parse_log_line(labels.text);
  const bool foreign = prefix.origin == Origin::user_space || prefix.sequence || quotes_users(prefix.message);
  if (foreign) kernel_.read(labels.text, line_number_, origins_.name_for(labels));
  for (std::string_view text = foreign ? prefix.message : labels.text; !text.empty();) {
    const std::string_view piece = text.substr(0, text.find(syslog_break));
    text.remove_prefix(std::min(text.size(), piece.size() + syslog_break.size()));
    if (foreign) {
      read_output(strip_labels(piece, labels), prefix);
    } else {
      read_record(strip_labels(piece, labels));
    }
  }
}

void LineRouter::read_record(Labels labels) {
  if (!labels.task && !labels.rank && headings_.read(labels.surely_a_host ? "" : labels.with_host)) {
    if (may_reach_another_host(labels.with_host)) kernel_.mark_gap(line_number_);
    return;
  }
  // A new rank or sender may be on another host.
  if (labels.rank != last_rank_ || labels.sender != last_sender_) {
    kernel_.mark_gap(line_number_);
    last_rank_ = labels.rank;
    last_sender_ = labels.sender;
  }
  labels.heading = headings_.host();
  if (labels.file.empty()) labels.file = headings_.file();
  // A word that has not proved to be a host may be the start of a kernel message, so it is put back.
  Labels sure = labels;
  if (!labels.host.empty() && !labels.surely_a_host && labels.with_host.size() > labels.text.size()) {
    sure.host = {};
    sure.text = labels.with_host;
  }
  const std::string name = origins_.name_for(sure);
  const auto [prefix, judged] = kernel_.read(sure.text, line_number_, name);
  if (!prefix.host.empty() && !name.empty()) origins_.note_host(name, prefix.host);
  if (prefix.origin == Origin::kernel) kernel_line_start_ = line_start_;
  if (judged || (prefix.stamp.uptime && prefix.origin == Origin::kernel)) return;
  if (prefix.origin == Origin::unknown && !prefix.stamp.wall) return read_output(labels, prefix);
  read_output(strip_labels(prefix.message, labels), prefix);
}

void LineRouter::read_output(Labels labels, const LogLine& prefix) {
  const Line line{trim(labels.text), line_number_};
  if (line.text.empty()) return;
  tools_.check_prefix(line);
  // This matters only among several hosts. On a single one, people simply run dmesg again with sudo.
  if (prefix.origin == Origin::unknown && !labels.host.empty() &&
      std::ranges::any_of(fetch_errors, [&](std::string_view error) { return line.text.starts_with(error); })) {
    failed_fetch_ = line.number;
  }
  if (!prefix.host.empty()) {
    labels.host = prefix.host;
    labels.file = labels.pod = labels.sender = {};
  }
  if (prefix.origin != Origin::kernel || tools_.active()) {
    tool_read_last_line_ = tools_.read(origins_.name_for(labels), line);
    if (tool_read_last_line_ || read_bug_report(line.text) || read_program_message(labels, prefix, line)) return;
  }
  job_.read(labels, prefix, line);
}

// nvidia-bug-report.sh joins many logs and outputs, and some logs are of earlier boots.
bool LineRouter::read_bug_report(std::string_view text) {
  if (text.starts_with("Start of NVIDIA bug report")) {
    findings_.sources.emplace(bug_report);
    ++bug_reports_;
  } else if (consume(text, "uname: Linux ")) {
    if (findings_.hosts.size() < max_hosts_in_bug_reports)
      findings_.hosts.insert(printable(text.substr(0, text.find(' ')), 253));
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

bool LineRouter::read_program_message(Labels labels, const LogLine& prefix, const Line& line) {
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
    kernel_.add_program_signal(signal_of(*catalog_, *match), message);
  } else {
    recorder.add(recorder.make(*match, {message, line.number}));
  }
  return true;
}

void LineRouter::note_problems() {
  // Jobs copy tools' output and errors into their logs, behind a logger's prefix.
  const bool of_a_job = findings_.sources.contains("job log");
  if (tools_.unread_line() > 0 && !of_a_job) {
    recorder().problem(
        fmt::format("the output at line {} is behind an unknown prefix, and was not read", tools_.unread_line()));
  }
  if (failed_fetch_ > 0 && !of_a_job)
    recorder().problem(fmt::format("line {} says that a host's output could not be collected", failed_fetch_));
  // All sections of one bug report come from one host, so there is no doubt about whose boot it was.
  if (!kernel_.doubt().empty() && bug_reports_ != 1) recorder().problem(kernel_.doubt());
}

Findings LineRouter::finish() {
  tools_.finish();
  job_.finish();
  note_problems();

  Findings all = kernel_.take();
  all.signals_dropped += findings_.signals_dropped;
  all.hosts.merge(findings_.hosts);
  all.xids.merge(findings_.xids);
  std::ranges::move(findings_.signals, std::back_inserter(all.signals));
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

#include "detect/evidence/kernel_log.h"

#include <algorithm>
#include <utility>

#include "detect/evidence/nvidia_message.h"
#include "detect/evidence/recorder.h"

namespace gpumend {
namespace {

constexpr std::size_t max_hosts_followed = 20000;
constexpr std::size_t max_gpus_per_host = 64;
constexpr std::size_t max_distinct_xids = 1000;
constexpr int max_lines_per_message = 4;
constexpr std::size_t max_links_per_host = 64;
constexpr std::size_t max_outages = 256;
constexpr std::size_t max_half_message = 200;
// For this long after a start, ports are still being set up.
constexpr auto starting_up = 10min;
constexpr const char* adapter_starts = ": firmware version: ";
constexpr Duration half_a_year = 24h * 183;

// Lines from several processors reach a log slightly out of order.
constexpr auto reordering = 1min;

// journalctl's "-- Boot 5f0c... --" and, before systemd 247, "-- Reboot --".
bool announces_boot(std::string_view line) {
  return line == "-- Reboot --" || (consume(line, "-- Boot ") && line.ends_with(" --"));
}

// Recognises the kernel's first line. A process name of up to 15 characters opens some messages, so these texts are
// longer than that, and cannot be forged by one.
bool opens_boot(std::string_view message) {
  return consume(message, "Booting Linux on physical CPU") ||
         (consume(message, "Linux version ") && message.size() > 2 && to_number<int>(message.substr(0, 1)) &&
          message[1] == '.');
}

// A message's line breaks, as /dev/kmsg and rsyslog write them.
std::string with_spaces_for_breaks(std::string_view message) {
  std::string out;
  while (!message.empty()) {
    if (consume(message, "\\x0a") || consume(message, "#012")) {
      out += ' ';
    } else {
      out += message.front();
      message.remove_prefix(1);
    }
  }
  return out;
}

// dmesg indents a record's later lines as far as its time reaches, and /dev/kmsg adds lines such as " DEVICE=n2".
bool is_rest_of_record(std::string_view line) {
  return line.starts_with("        ") || line.starts_with(" SUBSYSTEM=") || line.starts_with(" DEVICE=");
}

bool mentions_code(std::string_view text) { return contains(text, "NVRM: Xid") || contains(text, "SXid ("); }

}  // namespace

std::vector<std::string> kernel_keywords() {
  return {"NVRM: ",   "Xid (",        "Linux version ",    "Booting Linux on",
          "-- Boot ", "-- Reboot --", "}[Hardware Error]", adapter_starts};
}

KernelLogReader::KernelLogReader(const Catalog& catalog, Source source, std::string file)
    : catalog_(&catalog), source_(source), file_(std::move(file)), signals_(catalog) {}

KernelLogReader::ReadLine KernelLogReader::read(std::string_view text, std::uint64_t position, std::string_view host) {
  if (trim(text).empty()) return {.judged = true};
  ++findings_.lines;
  if (announces_boot(trim(text))) {
    boot_announced_ = true;
    return {.judged = true};
  }
  LogLine line = parse_log_line(text);
  const std::size_t with_unknown_prefix = line.message.size();
  if (source_ == Source::saved && line.origin != Origin::kernel) line = find_behind_prefix(line);
  unfinished_.clear();
  // dmesg indents the later lines of a record, which belong to whoever wrote its first.
  const bool continues = line.origin == Origin::unknown && text.front() == ' ';
  in_user_record_ = line.origin == Origin::user_space || (continues && in_user_record_);
  std::string_view message = trim(line.message);
  if (!line.host.empty()) host = line.host;
  if (source_ == Source::saved && !host.empty()) {
    switch_host(host);
    host_is_of_label_ = line.host.empty();
  }
  if (host.empty() && host_is_of_label_) mark_gap(position);
  place_ = {position, with_year(line)};
  const Place& place = place_;
  names_host_ = !line.host.empty() && !line.host.starts_with("localhost");
  if (!names_host_ && line.message.size() < with_unknown_prefix) mark_gap(position);
  if (std::exchange(boot_announced_, false)) begin_boot(place.stamp);

  if (const auto at = find_driver_message(message); at && *at > 0 && !in_user_record_) {
    const bool fixed_form = line.sequence.has_value();
    if (!fixed_form && !quotes_users(message.substr(0, *at))) {
      message.remove_prefix(*at);
      if (!names_host_) mark_gap(position);
    } else if (mentions_code(message)) {
      ++findings_.quoted_lines;
    }
  }
  if (line.origin != Origin::unknown) ++findings_.prefixed_lines;
  if (in_user_record_) {
    if (mentions_code(message)) ++findings_.quoted_lines;
    return {line};
  }
  if (line.origin == Origin::kernel || catalog_->opens_like_the_kernel(message)) {
    ++findings_.kernel_lines;
    if (!host_name_.empty() && findings_.hosts.size() < max_hosts_followed && !std::exchange(host_listed_, true)) {
      findings_.hosts.insert(host_name_);
    }
  } else {
    if (!continues) ++findings_.foreign_lines;
    if (!is_rest_of_record(text)) mark_gap(position);
  }
  if (!in_earlier_boot_) track_boots(message, place.stamp);
  const bool judged = read_message(message, place);
  if (!judged && source_ == Source::saved && findings_.kernel_lines > 0)
    unfinished_ = message.substr(0, max_half_message);
  return {line, judged};
}

LogLine KernelLogReader::find_behind_prefix(const LogLine& line) {
  if (line.sequence) return line;
  if (!misplaced_) misplaced_.emplace(*catalog_);
  const auto found = misplaced_->behind_prefix(line);
  if (found && found->certain) return found->line;
  const bool may_go_on =
      !unfinished_.empty() && line.origin == Origin::unknown && !catalog_->opens_like_the_kernel(trim(line.message));
  if (found || (may_go_on && misplaced_->across_break(unfinished_, trim(line.message)))) ++findings_.misplaced_lines;
  return line;
}

void KernelLogReader::add_program_signal(Signal signal, std::string_view message) {
  add_uncoded(std::move(signal), message, place_);
}

void KernelLogReader::begin_section(bool of_earlier_boot) {
  ++section_;
  ++generation_;
  in_earlier_boot_ = of_earlier_boot;
  host_.links_down.clear();
}

void KernelLogReader::switch_host(std::string_view name) {
  if (name == host_name_) return;
  if (hosts_.size() < max_hosts_followed || hosts_.contains(host_name_)) hosts_[host_name_] = std::move(host_);
  const auto known = hosts_.find(name);
  host_ = known == hosts_.end() ? Host() : std::move(known->second);
  host_name_ = printable(name, 253);
  host_listed_ = false;
}

Stamp KernelLogReader::with_year(const LogLine& line) {
  Stamp stamp = line.stamp;
  if (stamp.wall && !plausible(*stamp.wall)) stamp.wall.reset();
  if (line.has_year || !stamp.wall) return stamp;
  findings_.has_years = false;
  if (last_without_year_ && *last_without_year_ - *stamp.wall > half_a_year) years_passed_ += 2 * half_a_year;
  last_without_year_ = stamp.wall;
  *stamp.wall += years_passed_;
  return stamp;
}

// Falling uptime alone does not prove a boot, because a bug report holds the same stretch of log twice.
void KernelLogReader::track_boots(std::string_view message, const Stamp& stamp) {
  const Stamp& latest = host_.latest;
  const bool uptime_fell = stamp.uptime && latest.uptime && *stamp.uptime + reordering < *latest.uptime;
  const bool clock_rose = stamp.wall && latest.wall && *stamp.wall > *latest.wall + 1s;
  if (opens_boot(message) || (uptime_fell && (clock_rose || message.starts_with("NVRM: loading NVIDIA")))) {
    begin_boot(stamp);
  }
  if (!stamp.uptime && !stamp.wall) return;
  const bool other_clocks =
      stamp.uptime.has_value() != latest.uptime.has_value() || stamp.wall.has_value() != latest.wall.has_value();
  if (other_clocks || (stamp.wall && latest.wall && *stamp.wall + 1s < *latest.wall)) ++section_;
  host_.latest = stamp;
}

void KernelLogReader::begin_boot(const Stamp& stamp) {
  const std::set<std::size_t>& current = signals_.current_of(host_name_);
  std::vector<std::size_t> ended;
  std::ranges::copy_if(current, std::back_inserter(ended), [&](std::size_t place) {
    // Rotated files are often joined newest first; a boot from before the fault does not end it.
    const std::optional<Time>& last = signals_.at(place)->last.wall;
    return !(stamp.wall && last && *stamp.wall < *last);
  });
  for (const std::size_t place : ended) {
    check_same_host(*signals_.at(place));
    signals_.end(place);
  }
  ++boots_;
  ++generation_;
  if (stamp.wall && findings_.last_boot.size() < max_hosts_followed) {
    Time& last = findings_.last_boot.try_emplace(host_name_, *stamp.wall).first->second;
    last = std::max(last, *stamp.wall);
  }
  host_ = {.started = stamp};
}

// A loop over hosts may print one host's fault and then another's boot, with only a heading or a prefix between them.
// That boot must not silently end the fault.
void KernelLogReader::check_same_host(const Signal& ended) {
  if (names_host_ || ended.line > host_.last_gap || !doubt_.empty() ||
      catalog_->verdict_of(ended) <= Verdict::application) {
    return;
  }
  doubt_ = fmt::format(
      "the fault at line {} is history only if the boot at line {} is the same host's, and line {} has a heading or a "
      "prefix that may name another; give each host's log a file, or put 'HOST: ' before each line",
      ended.line, place_.position, host_.last_gap);
}

bool KernelLogReader::read_message(std::string_view message, const Place& place) {
  if (const auto coded = parse_coded_message(message)) {
    read_coded(*coded, message, place);
  } else if (message.starts_with('{') && contains(message.substr(0, 32), "}[Hardware Error]:")) {
    read_firmware_report(message, place);
  } else if (!message.starts_with("NVRM: ")) {
    if (read_uncoded(message, place)) return true;
    if (std::string_view rest = message;
        source_ == Source::saved && consume(rest, "message repeated ") && signals_.at(last_added_) != nullptr) {
      // This is rsyslog's summary of repeats of the line before.
      const Signal& last = *signals_.at(last_added_);
      const auto times = to_number<std::uint32_t>(rest.substr(0, rest.find(' ')));
      if (times && last.host == host_name_ && contains(rest, last.text.substr(0, 40))) count_again(place, *times);
    }
    if (message.starts_with("mlx5_core ") && contains(message, adapter_starts)) host_.started = place.stamp;
    if (contains(message, "Xid (") && !quotes_users(message)) ++findings_.broken_lines;
    return false;
  } else if (message.starts_with("NVRM: Xid") || contains(message, "Xid (")) {
    ++findings_.broken_lines;
  } else if (const auto identity = parse_identity_message(message)) {
    read_identity(*identity);
  } else if (message.starts_with("NVRM: loading NVIDIA")) {
    const auto all = split_words(message);
    const auto version =
        std::ranges::find_if(all, [](std::string_view each) { return leading_number(each) && contains(each, "."); });
    if (version != all.end()) findings_.driver_version = printable(*version, 32);
  } else {
    read_in_parts(with_spaces_for_breaks(message), place);
  }
  return true;
}

void KernelLogReader::read_identity(const IdentityMessage& identity) {
  if (identity.pci) host_.last_named = identity.pci;
  if (!host_.last_named || host_.gpus.size() >= max_gpus_per_host) return;
  Identity& gpu = host_.gpus[*host_.last_named];
  if (!identity.uuid.empty()) gpu.uuid = printable(identity.uuid, 64);
  if (!identity.serial.empty()) gpu.serial = printable(identity.serial, 64);
  // When a GPU falls off the bus, its serial number is logged after the fault.
  for (const std::size_t place : signals_.current_of(host_name_)) {
    Signal& signal = *signals_.at(place);
    if (signal.component.pci == host_.last_named) {
      signal.component.uuid = gpu.uuid;
      signal.component.serial = gpu.serial;
    }
  }
}

// The firmware's report of one error takes a dozen lines. If they have no "{1}" prefix, the error is from the last
// boot.
void KernelLogReader::read_firmware_report(std::string_view message, const Place& place) {
  message = trim(message.substr(message.find("]:") + 2)).substr(0, 100);
  std::string& report = host_.firmware_report;
  if (message.starts_with("event severity: ")) {
    report = message;
  } else if (!report.empty() && (message.starts_with("section") || message.starts_with("device_id: "))) {
    if (message.starts_with("section")) report.resize(std::min(report.size(), report.find(" section")));
    report += fmt::format(" {}", message);
    if (read_uncoded(report, place) || message.starts_with("device_id: "))
      report.resize(std::min(report.size(), report.find(' ', 16)));
  }
}

void KernelLogReader::read_coded(const CodedMessage& coded, std::string_view message, const Place& place) {
  const bool is_xid = coded.family == CodeFamily::xid;
  if (!is_xid) {
    const bool repeats_code =
        std::exchange(host_.last_sxid, {{coded.pci, coded.code}}) == std::pair(coded.pci, coded.code);
    if (repeats_code && (coded.body.starts_with("Severity ") || coded.body.starts_with("Data {"))) return;
  }
  const std::uint32_t mixed =
      ((coded.code << 16U) ^ (coded.pci.domain << 24U) ^ (unsigned{coded.pci.bus} << 8U) ^ coded.pci.device) *
      0x9e3779b1U;
  if (recent_.empty()) recent_.resize(1024);
  Recent& recent = recent_[((mixed ^ (mixed >> 15U)) * 0x85ebca6bU) >> 22U];
  if (recent.generation == generation_ && signals_.at(recent.signal) != nullptr) {
    const Signal& known = *signals_.at(recent.signal);
    if ((is_xid ? known.xid : known.sxid) == coded.code && known.component.pci == coded.pci &&
        known.host == host_name_ && (recent.any_body || recent.body == coded.body) &&
        (coded.process.empty() || !known.process.empty())) {
      last_added_ = recent.signal;
      return count_again(place);
    }
  }

  Signal signal{.component = {.kind = is_xid ? ComponentKind::gpu : ComponentKind::nvswitch, .pci = coded.pci}};
  (is_xid ? signal.xid : signal.sxid) = coded.code;
  if (is_xid && findings_.xids.size() < max_distinct_xids) findings_.xids.insert(coded.code);
  const Decoder& decoder = *catalog_->code(coded.family, coded.code).decoder;
  const Match match = decoder.decode(coded.body);
  signal.signature = match.signature;
  if (catalog_->find(match.signature)->escalation) signal.link = printable(match.link, 8);
  signal.component.mig = printable(coded.mig, 32);
  signal.process = printable(coded.process, 64);
  add(std::move(signal), message, place);
  recent.generation = generation_;
  recent.signal = last_added_;
  recent.any_body = decoder.rules.empty();
  recent.body = coded.body.substr(0, 500);
}

bool KernelLogReader::read_uncoded(std::string_view message, const Place& place) {
  const auto match = catalog_->messages(LogOrigin::kernel).match(message);
  if (!match) return false;
  if (!match->announces && match->signature == host_.announced) {
    host_.announced = {};
    return true;
  }
  if (match->announces) host_.announced = match->signature;
  add_uncoded(signal_of(*catalog_, *match), message, place);
  return true;
}

void KernelLogReader::add_uncoded(Signal signal, std::string_view message, const Place& place) {
  const Signature& signature = *catalog_->find(signal.signature);
  const auto early = [](const auto& since) { return since && *since >= 0s && *since < starting_up; };
  if (!signature.at_boot.empty() && (early(place.stamp.uptime) || early(elapsed(host_.started, place.stamp)))) {
    signal = {.signature = signature.at_boot, .component = {.kind = signature.component}};
  } else if (signature.component == ComponentKind::network && !signature.state.empty() &&
             !track_link(signature, signal, message, place)) {
    return;
  }
  add(std::move(signal), message, place);
}

// Measures outages. Returns false for a line that only says again that a link is down.
bool KernelLogReader::track_link(const Signature& signature, const Signal& signal, std::string_view message,
                                 const Place& place) {
  const std::string key = signature.state + describe(signal.component);
  const auto down = host_.links_down.find(key);
  if (signature.outage) {
    // Azure's rule for a lost carrier counts lines, not changes.
    if (down != host_.links_down.end()) return !signal.component.pci;
    if (host_.links_down.size() >= max_links_per_host) return true;
    Signal& start = host_.links_down[key] = signal;
    start.host = host_name_;
    start.file = file_;
    start.line = start.last_line = place.position;
    start.first = start.last = place.stamp;
    start.text = printable(message, 500);
  } else if (down != host_.links_down.end()) {
    auto& outages = findings_.outages;
    if (outages.size() >= max_outages) outages.erase(outages.begin());
    if (const auto length = elapsed(down->second.first, place.stamp); length >= 0s) {
      outages.push_back({std::move(down->second), length.value_or(0s)});
    }
    host_.links_down.erase(down);
  }
  return true;
}

// dmesg and journalctl print one message of the driver's as several lines, each starting "NVRM: ".
void KernelLogReader::read_in_parts(std::string_view message, const Place& place) {
  if (read_uncoded(message, place)) return;
  if (source_ == Source::saved) unfinished_ = message.substr(0, max_half_message);
  if (message.starts_with("NVRM: The NVIDIA GPU ")) {
    host_.opening = message;
    host_.opening_lines = 1;
    host_.opened_at = place;
  } else if (host_.opening_lines > 0 && host_.opening_lines < max_lines_per_message) {
    consume(message, "NVRM:");
    host_.opening += message;
    ++host_.opening_lines;
    // The message has the time of its first line. In a live log it has the last line's position, so that it counts as
    // new.
    const Place whole{source_ == Source::live ? place.position : host_.opened_at.position, host_.opened_at.stamp};
    if (read_uncoded(host_.opening, whole)) host_.opening_lines = 0;
  }
}

// A bug report holds one event in several sections. Its count is the highest that any one section has.
void KernelLogReader::count_again(const Place& place, std::uint64_t times) {
  Signal& known = *signals_.at(last_added_);
  known.last_line = host_.last_signal = place.position;
  Tally& tally = tallies_[last_added_];
  if (tally.boots != boots_) tally = {section_, 0, false, boots_};
  if (tally.section != section_) tally = {section_, 0, true, boots_};
  tally.count += times;
  const auto since_first = elapsed(known.first, place.stamp);
  const auto since_last = elapsed(known.last, place.stamp);
  if (source_ == Source::saved) {
    if (place.stamp.uptime && known.first.uptime && since_first >= 0s && since_last <= 0s) return;
    const bool outside = since_last > 0s || (since_first && *since_first < 0s);
    // Clocks of different kinds may be in different zones.
    const bool comparable = place.stamp.uptime.has_value() == known.last.uptime.has_value();
    if (tally.repeats && !(outside && comparable)) {
      known.count = std::max(known.count, tally.count);
      return;
    }
  }
  if (since_last > 1min && lapsed(*catalog_->find(known.signature), known, place.stamp)) {
    known.count = 0;
    known.line = place.position;
    known.first = place.stamp;
  }
  known.count = std::min(known.count + times, max_count);
  known.last = place.stamp;
}

void KernelLogReader::add(Signal signal, std::string_view message, const Place& place) {
  signal.host = host_name_;
  signal.earlier_boot = in_earlier_boot_;
  if (const Signal* last = signals_.at(last_added_); last == nullptr || !same_kind(*last, signal))
    last_added_ = signals_.find(signal);
  if (Signal* known = signals_.at(last_added_)) {
    count_again(place, signal.count);
    if (known->process.empty()) known->process = std::move(signal.process);
    return;
  }

  if (const auto gpu = signal.component.pci ? host_.gpus.find(*signal.component.pci) : host_.gpus.end();
      gpu != host_.gpus.end()) {
    signal.component.uuid = gpu->second.uuid;
    signal.component.serial = gpu->second.serial;
  }
  signal.file = file_;
  signal.line = signal.last_line = host_.last_signal = place.position;
  signal.first = signal.last = place.stamp;
  signal.text = printable(message, 500);
  if (signals_.full()) {
    ++findings_.signals_dropped;
    ++generation_;
  }
  const std::uint64_t count = signal.count;
  last_added_ = signals_.add(std::move(signal));
  if (last_added_ == SignalTable::none) return;
  if (tallies_.size() <= last_added_) tallies_.resize(last_added_ + 1);
  tallies_[last_added_] = {section_, count, false, boots_};
}

Findings KernelLogReader::take() {
  Findings taken = std::exchange(findings_, {});
  taken.file = file_;
  taken.signals = signals_.take();
  tallies_.clear();
  ++generation_;
  return taken;
}

}  // namespace gpumend

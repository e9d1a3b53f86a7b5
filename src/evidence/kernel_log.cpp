#include "evidence/kernel_log.h"

#include <algorithm>
#include <utility>

#include "evidence/nvidia_message.h"

namespace gpumend {
namespace {

constexpr std::size_t max_hosts = 20000;
constexpr std::size_t max_gpus_per_host = 64;
constexpr std::size_t max_distinct_xids = 1000;
constexpr int max_lines_per_message = 4;
constexpr Duration half_a_year = 24h * 183;

// Lines from several processors reach a log slightly out of order.
constexpr auto reordering = 1min;

// journalctl's "-- Boot 5f0c... --" and, before systemd 247, "-- Reboot --".
bool announces_boot(std::string_view line) {
  return line == "-- Reboot --" || (line.starts_with("-- Boot ") && line.ends_with(" --"));
}

// The kernel's first words. A process name holds 15 characters and opens some messages, so these are longer.
bool opens_boot(std::string_view message) {
  return message.starts_with("Booting Linux on physical CPU") ||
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

bool mentions_code(std::string_view text) { return contains(text, "NVRM: Xid") || contains(text, "SXid ("); }

// These kernel messages quote file names, which any user can choose.
bool quotes_users(std::string_view prefix) {
  return contains(prefix, "]: segfault at ") || contains(prefix, "traps: ") || contains(prefix, "audit");
}

}  // namespace

KernelLogReader::KernelLogReader(const Catalog& catalog, Source source, std::string file)
    : catalog_(&catalog), source_(source), file_(std::move(file)) {}

void KernelLogReader::read(std::string_view text, std::uint64_t position) {
  if (trim(text).empty()) return;
  ++findings_.lines;
  if (announces_boot(trim(text))) {
    boot_announced_ = true;
    return;
  }
  const LogLine line = parse_log_line(text);
  // dmesg indents the later lines of a record, which belong to whoever wrote its first.
  const bool continues = line.origin == Origin::unknown && text.front() == ' ';
  in_user_record_ = line.origin == Origin::user_space || (continues && in_user_record_);
  std::string_view message = trim(line.message);
  if (source_ == Source::saved && !line.host.empty()) switch_host(line.host);
  const Place place{position, with_year(line)};
  if (std::exchange(boot_announced_, false)) begin_boot(place.stamp);

  if (const auto at = find_driver_message(message); at && *at > 0 && !in_user_record_) {
    const bool fixed_form = line.sequence.has_value();
    if (!fixed_form && !quotes_users(message.substr(0, *at))) {
      message.remove_prefix(*at);
    } else if (mentions_code(message)) {
      ++findings_.quoted_lines;
    }
  }
  if (line.origin != Origin::unknown) ++findings_.prefixed_lines;
  if (in_user_record_) {
    if (mentions_code(message)) ++findings_.quoted_lines;
    return;
  }
  if (line.origin == Origin::kernel || catalog_->opens_like_the_kernel(message)) {
    ++findings_.kernel_lines;
  } else if (!continues) {
    ++findings_.foreign_lines;
  }
  track_boots(message, place.stamp);
  read_message(message, place);
}

void KernelLogReader::switch_host(std::string_view name) {
  if (name == host_name_) return;
  if (hosts_.size() < max_hosts || hosts_.contains(host_name_)) hosts_[host_name_] = std::move(host_);
  const auto known = hosts_.find(name);
  host_ = known == hosts_.end() ? Host() : std::move(known->second);
  host_name_ = printable(name, 253);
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

// Uptime that runs backwards is not enough: a bug report holds the same stretch of log twice.
void KernelLogReader::track_boots(std::string_view message, const Stamp& stamp) {
  const Stamp& latest = host_.latest;
  const bool uptime_fell = stamp.uptime && latest.uptime && *stamp.uptime + reordering < *latest.uptime;
  const bool clock_rose = stamp.wall && latest.wall && *stamp.wall > *latest.wall + 1s;
  if (opens_boot(message) || (uptime_fell && (clock_rose || message.starts_with("NVRM: loading NVIDIA")))) {
    begin_boot(stamp);
  }
  if (stamp.uptime || stamp.wall) host_.latest = stamp;
}

void KernelLogReader::begin_boot(const Stamp& stamp) {
  std::vector<Signal> signals;
  for (Signal& signal : findings_.signals) {
    // Rotated files are often joined newest first; a boot from before the fault does not end it.
    const bool boot_is_older = stamp.wall && signal.last.wall && *stamp.wall < *signal.last.wall;
    const bool ends = signal.host == host_name_ && !boot_is_older && !signal.earlier_boot;
    signal.earlier_boot = signal.earlier_boot || ends;
    if (ends) {
      fold(signals, signal);
    } else {
      signals.push_back(std::move(signal));
    }
  }
  findings_.signals = std::move(signals);
  if (stamp.wall && findings_.last_boot.size() < max_hosts) {
    Time& last = findings_.last_boot.try_emplace(host_name_, *stamp.wall).first->second;
    last = std::max(last, *stamp.wall);
  }
  host_ = {};
}

void KernelLogReader::read_message(std::string_view message, const Place& place) {
  if (const auto coded = parse_coded_message(message)) {
    read_coded(*coded, message, place);
  } else if (!message.starts_with("NVRM: ")) {
    if (!read_uncoded(message, place) && contains(message, "Xid (") && !quotes_users(message)) ++findings_.broken_lines;
  } else if (message.starts_with("NVRM: Xid") || contains(message, "Xid (")) {
    ++findings_.broken_lines;
  } else if (const auto identity = parse_identity_message(message)) {
    if (identity->pci) host_.last_named = identity->pci;
    if (!host_.last_named || host_.gpus.size() >= max_gpus_per_host) return;
    Identity& gpu = host_.gpus[*host_.last_named];
    if (!identity->uuid.empty()) gpu.uuid = printable(identity->uuid, 64);
    if (!identity->serial.empty()) gpu.serial = printable(identity->serial, 64);
    // The serial of a GPU that fell off the bus follows the fault.
    for (Signal& signal : findings_.signals) {
      if (signal.host == host_name_ && !signal.earlier_boot && signal.component.pci == host_.last_named) {
        signal.component.uuid = gpu.uuid;
        signal.component.serial = gpu.serial;
      }
    }
  } else {
    read_in_parts(with_spaces_for_breaks(message), place);
  }
}

void KernelLogReader::read_coded(const CodedMessage& coded, std::string_view message, const Place& place) {
  Signal signal{.component = {.kind = ComponentKind::gpu, .pci = coded.pci}};
  if (coded.family == CodeFamily::xid) {
    signal.xid = coded.code;
    if (findings_.xids.size() < max_distinct_xids) findings_.xids.insert(coded.code);
  } else {
    const bool repeats_code =
        std::exchange(host_.last_sxid, {{coded.pci, coded.code}}) == std::pair(coded.pci, coded.code);
    if (repeats_code && (coded.body.starts_with("Severity ") || coded.body.starts_with("Data {"))) return;
    signal.sxid = coded.code;
    signal.component.kind = ComponentKind::nvswitch;
  }
  const Match match = catalog_->code(coded.family, coded.code).decoder->decode(coded.body);
  signal.signature = match.signature;
  if (catalog_->find(match.signature)->escalation) signal.link = printable(match.link, 8);
  signal.component.mig = printable(coded.mig, 32);
  signal.process = printable(coded.process, 64);
  add(std::move(signal), message, place);
}

bool KernelLogReader::read_uncoded(std::string_view message, const Place& place) {
  const auto match = catalog_->match_message(message);
  if (!match) return false;
  Signal signal{.signature = std::string(match->signature),
                .component = {.kind = catalog_->find(match->signature)->component},
                .process = printable(match->process, 64)};
  if (const auto pci = PciAddress::parse(match->pci)) signal.component.pci = *pci;
  add(std::move(signal), message, place);
  return true;
}

// dmesg and journalctl print one message of the driver's as several lines, each starting "NVRM: ".
void KernelLogReader::read_in_parts(std::string_view message, const Place& place) {
  if (read_uncoded(message, place)) return;
  if (message.starts_with("NVRM: The NVIDIA GPU ")) {
    host_.opening = message;
    host_.opening_lines = 1;
    host_.opened_at = place;
  } else if (host_.opening_lines > 0 && host_.opening_lines < max_lines_per_message) {
    consume(message, "NVRM:");
    host_.opening += message;
    ++host_.opening_lines;
    // It is dated by its first line, but a live log has news only now.
    const Place whole{source_ == Source::live ? place.position : host_.opened_at.position, host_.opened_at.stamp};
    if (read_uncoded(host_.opening, whole)) host_.opening_lines = 0;
  }
}

void KernelLogReader::add(Signal signal, std::string_view message, const Place& place) {
  std::vector<Signal>& signals = findings_.signals;
  signal.host = host_name_;
  const auto alike = [&](const Signal& each) { return same_kind(each, signal); };
  if (last_added_ >= signals.size() || !alike(signals[last_added_])) {
    last_added_ = static_cast<std::size_t>(std::ranges::find_if(signals, alike) - signals.begin());
  }
  if (last_added_ < signals.size()) {
    Signal& known = signals[last_added_];
    const auto& uptime = place.stamp.uptime;
    const bool read_before =
        uptime && known.first.uptime && uptime >= known.first.uptime && uptime <= known.last.uptime;
    known.last_line = place.position;
    if (source_ == Source::saved && read_before) return;
    ++known.count;
    known.last = place.stamp;
    if (known.process.empty()) known.process = std::move(signal.process);
    return;
  }

  if (const auto gpu = signal.component.pci ? host_.gpus.find(*signal.component.pci) : host_.gpus.end();
      gpu != host_.gpus.end()) {
    signal.component.uuid = gpu->second.uuid;
    signal.component.serial = gpu->second.serial;
  }
  signal.file = file_;
  signal.line = signal.last_line = place.position;
  signal.first = signal.last = place.stamp;
  signal.text = printable(message, 500);
  if (signals.size() < max_signals_per_input) {
    signals.push_back(std::move(signal));
    return;
  }
  ++findings_.signals_dropped;
  const auto gravity = [&](const Signal& each) { return std::pair(!each.earlier_boot, catalog_->verdict_of(each)); };
  Signal& least = *std::ranges::min_element(signals, {}, gravity);
  if (gravity(least) < gravity(signal)) least = std::move(signal);
}

Findings KernelLogReader::take() {
  Findings taken = std::exchange(findings_, {});
  taken.file = file_;
  return taken;
}

}  // namespace gpumend

#include "detect/evidence/misplaced_messages.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "detect/evidence/labels.h"
#include "detect/evidence/nvidia_message.h"
#include "detect/evidence/recorder.h"

namespace gpumend {
namespace {

constexpr std::size_t longest_prefix = 300;
constexpr std::size_t longest_start_matched = 400;
constexpr int most_starts_tried = 32;
constexpr std::string_view firmware_report = "}[Hardware Error]:";

bool may_start_at(std::string_view text, std::size_t at) {
  const auto within_word = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return text[at] != ' ' && (text[at] == '[' || !within_word(text[at - 1]));
}

// Loops put a host's name before each line in many ways: "n1 ", "[n1] ", "n1 | ", "n1<TAB>".
std::string_view host_in_prefix(std::string_view prefix) {
  constexpr std::string_view marks = " \t[]<>()|:=,-";
  // A field such as "host=n1"; "root@n1: ", "n1:22: " or Fabric's "[n1] out: "; an IPv4 address; an IPv6 address.
  static const Pattern field = pattern(R"re((?i)(?:^|[\s{,"])_?(?:host|hostname|node)(?:=|": ?)"?(\w[\w.-]*))re");
  static const Pattern login = pattern(R"(^\[?(?:[\w.-]+@)?([A-Za-z][\w.-]*)(?::\d+)?(?:\] (?:out|err))?[\]:]?\s+$)");
  static const Pattern ipv4 =
      pattern(R"(^[\[(<]?(?:[\w.-]+@)?(\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:\] (?:out|err))?\W+$)");
  static const Pattern ipv6 = pattern(R"(^\[?([0-9a-f:]*::[0-9a-f:]*[0-9a-f])(?:\.[a-z]+)?\W+$)");
  for (const Pattern* form : {&field, &login, &ipv4, &ipv6}) {
    const auto parts = form->capture(prefix);
    if (!parts.empty() && (form == &ipv6 || could_be_host(parts[1]))) return parts[1];
  }
  // A word that ends as the label of pdsh does may be a host, whatever stands before it.
  if (prefix.ends_with(": ")) {
    const auto all = split_words(prefix);
    const std::string_view last = all.back().substr(0, all.back().size() - 1);
    if (could_be_host(last) && std::ranges::any_of(last, is_digit)) return last;
  }
  prefix.remove_prefix(std::min(prefix.find_first_not_of(marks), prefix.size()));
  const std::string_view word = prefix.substr(0, prefix.find_last_not_of(marks) + 1);
  // "1a" is a host, but "15ms", "14h02" and "10-Mar" are times.
  static const Pattern like_a_time = pattern(R"(^\d+(?:[^A-Za-z\d]|[mnu]?s$|m$|h$|[dhmxT]\d))");
  return could_be_host(word) && !like_a_time.found_in(word) ? word : std::string_view();
}

}  // namespace

std::string_view syslog_host_within(std::string_view text) {
  for (std::size_t at = 1; at < std::min(text.size(), longest_prefix); ++at) {
    const LogLine inner = may_start_at(text, at) ? parse_log_line(text.substr(at)) : LogLine();
    if (!inner.host.empty()) return inner.host;
  }
  return {};
}

std::size_t MisplacedMessages::hash_of_start(std::string_view text) {
  std::uint32_t start = 0;
  std::memcpy(&start, std::to_address(text.begin()), sizeof start);
  return (start * 0x9e3779b1U) >> (32 - hash_bits);
}

MisplacedMessages::MisplacedMessages(const Catalog& catalog)
    : catalog_(&catalog), keys_{"NVRM: ", "SXid (", "Linux version ", firmware_report} {
  for (const auto& entry : catalog.messages(LogOrigin::kernel).entries)
    keys_.insert(keys_.end(), entry.keys.begin(), entry.keys.end());
  for (const std::string_view key : keys_) key_starts_[hash_of_start(key)] = true;
}

bool MisplacedMessages::has_key(std::string_view text) const {
  for (text = text.substr(0, longest_prefix + longest_start_matched); text.size() >= shortest_keyword;
       text.remove_prefix(1)) {
    if (key_starts_[hash_of_start(text)] &&
        std::ranges::any_of(keys_, [&](std::string_view key) { return key[0] == text[0] && text.starts_with(key); })) {
      return true;
    }
  }
  return false;
}

bool MisplacedMessages::is_known(std::string_view message) const {
  return catalog_->opens_like_the_kernel(message) || (message.starts_with('{') && contains(message, firmware_report)) ||
         catalog_->messages(LogOrigin::kernel).match(message.substr(0, longest_start_matched));
}

bool MisplacedMessages::tells_of_fault(std::string_view message) const {
  const auto match = catalog_->messages(LogOrigin::kernel).match(message.substr(0, longest_start_matched));
  if (!match) {
    return message.starts_with('{') && contains(message, firmware_report) && contains(message, "event severity: ");
  }
  const Signature& signature = *catalog_->find(match->signature);
  return signature.verdict > Verdict::application || signature.escalation || signature.outage;
}

std::optional<MisplacedMessages::Found> MisplacedMessages::behind_prefix(const LogLine& line) const {
  const std::string_view text = trim(line.message);
  if (line.origin == Origin::user_space) {
    // After a time from some other program, "nvme nvme2: " reads as syslog's host and tag.
    if (line.host.empty() || line.host.end() >= line.message.end()) return std::nullopt;
    const std::string_view whole(line.host.begin(), line.message.end());
    return has_key(whole) && tells_of_fault(whole) ? std::optional(Found{line}) : std::nullopt;
  }
  if (catalog_->opens_like_the_kernel(text) || !has_key(text) || is_known(text)) return std::nullopt;

  const auto of_driver = find_driver_message(text);
  if (of_driver && quotes_users(text.substr(0, *of_driver))) return std::nullopt;
  const auto found_at = [&](std::size_t at, LogLine inner) {
    if (inner.host.empty()) inner.host = host_in_prefix(text.substr(0, at));
    if (!inner.stamp.wall) {
      inner.stamp.wall = line.stamp.wall;
      inner.has_year = line.has_year;
    }
    return Found{inner, true};
  };
  int tried = 0;
  for (std::size_t at = 1; at < std::min({text.size(), longest_prefix, of_driver.value_or(text.size())}); ++at) {
    if (!may_start_at(text, at)) continue;
    const LogLine inner = parse_log_line(text.substr(at));
    const bool is_kernels = inner.origin == Origin::kernel && is_known(inner.message);
    if (is_kernels || (inner.origin == Origin::user_space && of_driver)) return found_at(at, inner);
    if (!of_driver && ++tried <= most_starts_tried && tells_of_fault(text.substr(at))) return Found{line};
  }
  // The driver's messages are unmistakable.
  if (of_driver) return found_at(*of_driver, {.message = text.substr(*of_driver)});
  return std::nullopt;
}

bool MisplacedMessages::across_break(std::string_view first, std::string_view second) const {
  return std::ranges::any_of(words("", " "), [&](std::string_view gap) {
    const std::string whole = fmt::format("{}{}{}", first, gap, second.substr(0, longest_start_matched));
    return has_key(whole) && tells_of_fault(whole);
  });
}

}  // namespace gpumend

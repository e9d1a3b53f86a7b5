#include "detect/evidence/log_line.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "detect/evidence/nvidia_message.h"

namespace gpumend {
namespace {

constexpr auto months = words("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec");
constexpr auto weekdays = words("Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun ");
constexpr auto facilities =
    words("kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp");
constexpr auto levels = words("emerg", "alert", "crit", "err", "error", "warn", "warning", "notice", "info", "debug");

// A syslog priority is facility * 8 + level, and the kernel's facility is 0.
constexpr unsigned first_user_priority = 8;

void skip_blanks(std::string_view& text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  skip_blanks(text);
  return word;
}

template <class T>
std::optional<T> take_number(std::string_view& text) {
  const auto size = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  const auto number = to_number<T>(text.substr(0, size));
  text.remove_prefix(size);
  return number;
}

bool take_weekday(std::string_view& text) {
  return std::ranges::any_of(weekdays, [&](std::string_view day) { return consume(text, day); });
}

bool host_like(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '-' || c == '_';
  });
}

// "388120.200008"
std::optional<std::chrono::microseconds> take_uptime(std::string_view& text) {
  const auto seconds = take_number<std::uint32_t>(text);
  if (!seconds || !consume(text, ".")) return std::nullopt;
  const std::size_t before = text.size();
  const auto micros = take_number<std::uint32_t>(text);
  if (!micros || before - text.size() != 6) return std::nullopt;
  return std::chrono::seconds(*seconds) + std::chrono::microseconds(*micros);
}

// Peels prefixes off the front of `line_.message`. Each step either takes its whole prefix or nothing.
class PrefixParser {
 public:
  explicit PrefixParser(std::string_view text) { line_.message = text; }

  LogLine parse() {
    if (kmsg_header()) return line_;  // what follows is the writer's own text, however it looks
    skip_blanks(line_.message);
    while (line_.origin != Origin::user_space && (layer() || kernel_tag())) {
    }
    return line_;
  }

 private:
  // Most calls get a bare message with no prefix, which its first characters show.
  bool layer() {
    const std::string_view text = line_.message;
    if (text.size() < 3) return false;
    if (text[0] == '[') return bracket();
    if (text[0] == '<') return priority();
    if (text[0] >= 'a') return facility();
    return (is_digit(text[0]) || (text.size() > 3 && text[3] == ' ')) && dated();
  }

  bool accept(std::string_view rest, Origin origin) {
    skip_blanks(rest);
    line_.message = rest;
    line_.origin = std::max(line_.origin, origin);
    return true;
  }

  // "4,8120,77120455102,-;"
  bool kmsg_header() {
    std::string_view rest = line_.message;
    const auto level = take_number<unsigned>(rest);
    if (!level || !consume(rest, ",")) return false;
    const auto sequence = take_number<std::uint64_t>(rest);
    if (!sequence || !consume(rest, ",")) return false;
    const auto micros = take_number<std::int64_t>(rest);
    const auto end = rest.find(';');
    if (!micros || end == std::string_view::npos ||
        !(end == 0 || rest.starts_with(",-") || rest.starts_with(",c") || rest.starts_with(",+"))) {
      return false;
    }
    line_.sequence = sequence;
    line_.stamp.uptime = std::chrono::microseconds(*micros);
    return accept(rest.substr(end + 1), *level < first_user_priority ? Origin::kernel : Origin::user_space);
  }

  // "<4>", before dmesg -r's time or a forwarded syslog line.
  bool priority() {
    std::string_view rest = line_.message;
    if (!consume(rest, "<")) return false;
    const auto level = take_number<unsigned>(rest);
    if (!level || !consume(rest, ">")) return false;
    const Origin origin = *level < first_user_priority ? Origin::kernel : Origin::user_space;
    // RFC 5424: "1 TIME HOST APP - - - ".
    std::string_view fields = rest;
    if (const auto time = consume(fields, "1 ") ? consume_time(fields) : std::nullopt) {
      line_.stamp.wall = time;
      skip_blanks(fields);
      line_.host = take_word(fields);
      for (int i = 0; i < 4; ++i) take_word(fields);
      rest = fields;
    }
    return accept(rest, origin);
  }

  // dmesg --decode's "kern  :warn  : " and Talos's "kern: warning: ".
  bool facility() {
    const std::string_view head = line_.message.substr(0, 20);
    const auto first = head.find(':');
    const auto second = first == std::string_view::npos ? std::string_view::npos : head.find(':', first + 1);
    if (second == std::string_view::npos) return false;
    const std::string_view name = trim(head.substr(0, first));
    if (std::ranges::count(facilities, name) == 0 ||
        std::ranges::count(levels, trim(head.substr(first + 1, second - first - 1))) == 0) {
      return false;
    }
    return accept(line_.message.substr(second + 1), name == "kern" ? Origin::kernel : Origin::user_space);
  }

  bool kernel_tag() {
    std::string_view rest = line_.message;
    return consume(rest, "kernel:") && accept(rest, Origin::kernel);
  }

  // "Mar 10 14:02:11", with a weekday before it and a year after it in ctime's form.
  bool take_month_first(std::string_view& text) {
    std::string_view rest = text;
    const bool ctime = take_weekday(rest);
    const auto* month = std::ranges::find(months, rest.substr(0, 3));
    if (month == months.end() || take_word(rest).size() != 3) return false;
    const auto day = to_number<std::uint8_t>(take_word(rest));
    const std::string_view clock = take_word(rest).substr(0, 8);
    const auto year = ctime ? to_number<std::int16_t>(take_word(rest)) : placeholder_year;
    if (!day || !year) return false;
    const auto time = make_time(*year, static_cast<unsigned>(month - months.begin() + 1), *day, clock);
    if (!time) return false;
    line_.stamp.wall = time;
    line_.has_year = ctime;
    text = rest;
    return true;
  }

  // "Feb 25 2025 13:59:45"
  bool fabric_manager_time(std::string_view text) {
    const auto* month = std::ranges::find(months, text.substr(0, 3));
    if (text.size() != 20 || text[11] != ' ' || text[14] != ':' || month == months.end()) return false;
    const auto day = to_number<std::uint8_t>(text.substr(4, 2));
    const auto year = to_number<std::int16_t>(text.substr(7, 4));
    if (!day || !year) return false;
    line_.stamp.wall = make_time(*year, static_cast<unsigned>(month - months.begin() + 1), *day, text.substr(12));
    return true;
  }

  bool bracket() {
    if (!line_.message.starts_with('[')) return false;
    const auto end = line_.message.substr(0, 64).find(']');
    if (end == std::string_view::npos) return false;
    std::string_view inside = trim(line_.message.substr(1, end - 1));
    std::string_view rest = line_.message.substr(end + 1);
    consume(rest, ":");
    if (inside.empty()) return false;
    const bool delta = consume(inside, "+");
    std::string_view after = inside;
    if (const auto uptime = take_uptime(after); uptime && (after.empty() || after.starts_with(" <"))) {
      if (!delta) line_.stamp.uptime = uptime;
      skip_blanks(rest);
      // journalctl's short-monotonic form has a host and a tag here.
      if (line_.origin == Origin::unknown && host_and_tag(rest, true)) return true;
      return accept(rest, Origin::kernel);
    }
    if (const auto time = parse_time(inside)) {
      line_.stamp.wall = time;
      return accept(rest, Origin::unknown);  // many programs stamp their lines so
    }
    if (fabric_manager_time(inside)) return accept(rest, Origin::user_space);
    const bool reltime = inside.size() == 11 && std::ranges::count(months, inside.substr(0, 3)) > 0 && inside[8] == ':';
    const bool caller = line_.origin == Origin::kernel && (inside[0] == 'T' || inside[0] == 'C') &&
                        to_number<unsigned>(inside.substr(1)).has_value();
    const bool delta_only = inside.starts_with('<') && inside.ends_with('>') && contains(inside, ".");
    return (reltime || caller || delta_only || take_month_first(inside)) && accept(rest, Origin::kernel);
  }

  // A time with no brackets, and the host and tag that syslog and journalctl put after it.
  bool dated() {
    std::string_view rest = line_.message;
    if (take_month_first(rest)) return host_and_tag(rest, false) || accept(rest, Origin::unknown);
    const bool journal_full = take_weekday(rest);
    // Only dmesg writes a comma before six digits of a second.
    const bool dmesg_iso = rest.size() > 26 && rest[10] == 'T' && rest[19] == ',' && is_digit(rest[25]);
    if (const auto time = consume_time(rest)) {
      line_.stamp.wall = time;
      skip_blanks(rest);
      if (journal_full) take_word(rest);  // the zone's name
      if (dmesg_iso) return accept(rest, Origin::kernel);
      return host_and_tag(rest, false) || accept(rest, Origin::unknown);
    }
    rest = line_.message;
    const auto since_1970 = take_uptime(rest);  // journalctl's short-unix form
    skip_blanks(rest);
    if (!since_1970 || !host_and_tag(rest, true)) return false;
    line_.stamp.wall = Time(std::chrono::duration_cast<Duration>(*since_1970));
    return true;
  }

  // "n1 kernel: " or "n1 sshd[12]: ".
  bool host_and_tag(std::string_view rest, bool kernel_only) {
    if (line_.origin == Origin::kernel && !line_.host.empty()) return false;
    if (std::string_view driver = rest; consume(driver, "NVRM: ")) return false;
    const std::string_view host = take_word(rest);
    const std::string_view tag = take_word(rest);
    const bool kernel = tag == "kernel:";
    if (!host_like(host) || !tag.ends_with(':') || tag == "NVRM:" || tag.starts_with("nvidia-nvswitch")) return false;
    // A program's own log has its level where syslog has the host.
    if (!kernel && (kernel_only || host == "-" || std::ranges::count(levels, lower(host)) > 0)) return false;
    // After the time that 'ts' adds, a tool's "Pending : Yes" or "Physical state: Polling" looks like a host and a tag.
    const bool like_a_field = tag.size() == 1 || (host[0] >= 'A' && host[0] <= 'Z' && !contains(tag, "[") &&
                                                  host.find_first_of("0123456789-") == std::string_view::npos);
    if (!kernel && like_a_field && !find_driver_message(rest)) return false;
    line_.host = host;
    return accept(rest, kernel ? Origin::kernel : Origin::user_space);
  }

  LogLine line_;
};

}  // namespace

bool quotes_users(std::string_view message) {
  return contains(message, "]: segfault at ") || contains(message, "traps: ") || contains(message, "audit");
}

LogLine parse_log_line(std::string_view line) { return PrefixParser(line).parse(); }

}  // namespace gpumend

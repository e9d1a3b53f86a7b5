#include "fabric/readers.h"

#include <algorithm>

#include "base/encoding.h"
#include "detect/evidence/headings.h"
#include "detect/evidence/line_splitter.h"
#include "detect/evidence/origins.h"
#include "detect/evidence/recorder.h"

namespace gpumend {
namespace {

enum class Format : std::uint8_t { ibnetdiscover, iblinkinfo, ibqueryerrors, lldp, topology_conf, other_lldp };

std::optional<Format> format_of(std::string_view text) {
  static const Pattern discovered = pattern(R"((?m)^\s*(?:(?:Switch|Ca)\s+\d+ "[SH]-|(?:SW|CA) +\d+ +\d+ 0x))");
  static const Pattern declared = pattern(R"((?im)^\s*(?:Switch|Block)Name\s*=)");
  if (discovered.found_in(text)) return Format::ibnetdiscover;
  if (contains(text, "] ==(")) return Format::iblinkinfo;
  if (contains(text, "## Summary: ") || contains(text, "Errors for ")) return Format::ibqueryerrors;
  if (contains(text, "LLDP neighbors:") || contains(text, ".via=") || contains(text, ", via: ")) return Format::lldp;
  if (declared.found_in(text)) return Format::topology_conf;
  if (contains(text, "\"lldp\"") || contains(text, "<lldp")) return Format::other_lldp;
  return std::nullopt;
}

Result<Survey> read_as(Format format, std::string_view text, std::string_view host) {
  switch (format) {
    case Format::ibnetdiscover: return read_ibnetdiscover(text);
    case Format::iblinkinfo: return read_iblinkinfo(text);
    case Format::ibqueryerrors: return read_ibqueryerrors(text);
    case Format::lldp: return read_lldp(text, host);
    case Format::topology_conf: return read_topology_conf(text);
    case Format::other_lldp: break;
  }
  return fail("run lldpctl with '-f keyvalue'");
}

// What one host printed, or one file held, with the prefixes off.
struct Output {
  std::string host;
  std::string text;
};

// A parallel shell interleaves several outputs, and grep joins them.
std::vector<Output> take_apart(std::string_view bytes) {
  constexpr std::size_t lines_studied = 200;
  const std::string text = plain_text(decode_log(bytes));
  const auto lines = split(text, '\n');
  std::vector<std::string> sample;
  for (const std::string_view line : std::span(lines).first(std::min(lines.size(), lines_studied)))
    sample.push_back(without_decoration(line));
  constexpr auto starts = words("lldp.", "LLDP neighbors:", "Errors for ", "## Summary: ");
  LabelReader reader(KnownStarts{.texts = starts});
  reader.study(sample);

  Headings headings;
  Origins origins;
  std::size_t section = 0;
  std::map<std::pair<std::size_t, std::string>, std::string> texts;
  for (const std::string_view each : lines) {
    const std::string line = without_decoration(each);
    Labels labels = reader.strip(line);
    if (labels.host.empty() && headings.read(labels.text)) {
      ++section;
      continue;
    }
    labels.heading = headings.host();
    if (labels.file.empty()) labels.file = headings.file();
    texts[{section, origins.name_for(labels)}].append(labels.text).append("\n");
  }
  const auto names = origins.final_names();
  std::vector<Output> outputs;
  for (auto& [key, own] : texts) {
    const std::string& name = key.second;
    const auto known = names.find(name);
    const std::string& host = known == names.end() ? name : known->second;
    outputs.push_back({is_stand_in(host) ? "" : host, std::move(own)});
  }
  return outputs;
}

Result<Survey> read_any(std::string_view bytes, std::string_view host) {
  // This comes first, because YAML's keys would be taken for the prefixes of a parallel shell.
  static const Pattern topology_list = pattern(R"((?m)^[ \t]*[-\[][\s{]*"?topology"?\s*:)");
  if (const std::string text = decode_log(bytes); topology_list.found_in(text)) return read_topology_yaml(text);

  const std::vector<Output> outputs = take_apart(bytes);
  Survey all;
  bool any = false;
  std::string_view unknown;
  for (const Output& output : outputs) {
    const auto format = format_of(output.text);
    if (!format) {
      if (unknown.empty()) unknown = trim(output.text);
      if (outputs.size() > 1 && contains(output.text, " == "))
        return fail("counters stand outside ibqueryerrors' output; its lines may have been wrapped");
      continue;  // such as a host that could not be reached
    }
    auto read = read_as(*format, output.text, output.host.empty() ? host : output.host);
    if (!read) return output.host.empty() ? failure(read) : fail("{}: {}", output.host, read.error().message);
    add_to(all, std::move(*read));
    any = true;
  }
  if (any) return all;
  if (unknown.empty()) return fail("it is empty");
  return fail(
      "it is from none of ibnetdiscover, iblinkinfo, ibqueryerrors, lldpctl, topology.conf and topology.yaml: '{}'",
      printable(unknown, 60));
}

}  // namespace

std::string plain_guid(std::string_view text) {
  const std::string squeezed_text = squeezed(text);
  std::string_view digits = squeezed_text;
  consume(digits, "0x");
  const auto number = to_number<std::uint64_t>(digits, 16);
  return number > 0U ? fmt::format("0x{:016x}", number.value_or(0)) : "";
}

std::string device_name(std::string_view text) {
  std::string name;
  for (const char c : trim(text).substr(0, 200)) {
    const bool plain = !squeezed({&c, 1}).empty();
    if (plain || (!name.empty() && name.back() != '-')) name += plain || c == '.' || c == '_' ? c : '-';
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

void add_to(Survey& survey, Survey more) {
  std::ranges::move(more.links, std::back_inserter(survey.links));
  std::ranges::move(more.problems, std::back_inserter(survey.problems));
  if (!more.origin.empty()) survey.origin = more.origin;
  survey.sources.merge(more.sources);
  survey.seen.merge(more.seen);
  survey.bridges.merge(more.bridges);
  for (const auto& [key, report] : more.ports) {
    PortReport& known = survey.ports[key];
    if (report.state) known.state = report.state;
    if (report.gbits > 0) known.gbits = report.gbits;
    for (const auto& [name, value] : report.counters) known.counters[name] = value;
  }
  if (more.counted != Counted::none && survey.counted != Counted::some) survey.counted = more.counted;
}

Result<> read_survey(std::string_view text, std::string_view host, Survey& survey) {
  return read_any(text, host).map([&](Survey more) { add_to(survey, std::move(more)); });
}

}  // namespace gpumend

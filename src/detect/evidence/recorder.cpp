#include "detect/evidence/recorder.h"

#include <algorithm>

namespace gpumend {
namespace {

constexpr std::size_t max_notes = 8;

void note(std::vector<std::string>& notes, std::string_view text) {
  std::string safe = printable(text, 400);
  if (notes.size() < max_notes && std::ranges::count(notes, safe) == 0) notes.push_back(std::move(safe));
}

// Tools align their columns with long runs of spaces or dots.
std::string tidy(std::string_view text) {
  std::string out;
  for (const char c : text.substr(0, 2000)) {
    const char plain = c == '\t' ? ' ' : c;
    if ((plain != ' ' || !out.ends_with(' ')) && (plain != '.' || !out.ends_with("..."))) out += plain;
  }
  return printable(out, 500);
}

}  // namespace

Pattern pattern(const std::string& expression) { return Pattern::compile(expression).value(); }

std::optional<PciAddress> to_pci(std::string_view text) {
  if (text.empty()) return std::nullopt;
  // lspci leaves out a domain of 0.
  const auto pci =
      PciAddress::parse(std::ranges::count(text, ':') == 1 ? fmt::format("0:{}", text) : std::string(text));
  return pci ? std::optional(*pci) : std::nullopt;
}

Signal signal_of(const Catalog& catalog, const Match& match) {
  Signal signal{.signature = std::string(match.signature),
                .sxid = to_number<unsigned>(match.sxid),
                .process = printable(match.process, 64),
                .count = to_number<std::uint32_t>(match.count).value_or(1),
                .detail = printable(match.detail, 160)};
  if (signal.sxid) {  // Fabric Manager repeats the switch's error in words of its own
    const Decoder& decoder = *catalog.code(CodeFamily::sxid, *signal.sxid).decoder;
    signal.signature = decoder.decode(match.detail == "fatal" ? "Fatal," : "Non-fatal,").signature;
    signal.detail.clear();
  }
  const Signature& signature = *catalog.find(signal.signature);
  signal.component = {.kind = signature.component,
                      .pci = to_pci(match.pci),
                      .name = match.device.empty() ? signature.part : printable(match.device, 80)};
  return signal;
}

Recorder::Recorder(const Catalog& catalog, Findings& findings, std::string_view host)
    : catalog_(&catalog), findings_(&findings), host_(printable(host, 253)) {}

void Recorder::understood(std::string_view source) { findings_->sources.emplace(source); }

void Recorder::problem(std::string_view text) { note(findings_->problems, text); }

void Recorder::remark(std::string_view text) { note(findings_->remarks, text); }

Signal Recorder::make(const Match& match, const Line& line) const {
  Signal signal = signal_of(*catalog_, match);
  signal.host = host_;
  signal.file = findings_->file;
  signal.line = signal.last_line = line.number;
  signal.text = tidy(line.text);
  return signal;
}

Signal Recorder::make(std::string_view signature, const Line& line, std::string_view detail) const {
  return make({.signature = signature, .detail = detail}, line);
}

void Recorder::add(const Signal& signal) {
  if (findings_->signals.size() < max_signals_per_input) {
    findings_->signal_index.fold(findings_->signals, signal);
  } else {
    ++findings_->signals_dropped;
  }
}

void Recorder::add(std::string_view signature, const Component& part, const Line& line, std::string_view detail) {
  Signal signal = make(signature, line, detail);
  if (!signal.component.name.empty()) return add(signal);  // the signature names its own part
  signal.component = part;
  signal.component.name = printable(part.name, 80);
  signal.component.serial = printable(part.serial, 64);
  signal.component.uuid = printable(part.uuid, 64);
  add(signal);
}

void Recorder::set(Reading& reading, Measure measure, std::optional<double> value, const Line& line) const {
  if (!value) return;
  Fact fact{.value = *value, .first = *value, .line = line.number};
  // Most facts are a harmless 0, and are never quoted.
  if (*value != 0 || measure == Measure::spare || measure == Measure::nvlinks_up) {
    fact.file = findings_->file;
    fact.text = tidy(line.text);
  }
  reading.update(measure, std::move(fact));
}

void Recorder::keep(Reading& reading) {
  Reading kept = std::exchange(reading, {.part = {.kind = reading.part.kind}});
  if (kept.facts.empty() && kept.model.empty()) return;
  kept.host = host_;
  for (std::string* text : {&kept.model, &kept.firmware, &kept.part.name, &kept.part.uuid, &kept.part.serial})
    *text = printable(*text, 80);
  std::vector<Reading>& all = findings_->readings;
  const std::size_t known = findings_->reading_index.find(all, host_, kept.part, ReadingIndex::Prefer::last);
  if (known < all.size()) return findings_->reading_index.update(all, known, kept);
  if (all.size() < max_readings_per_input) {
    all.push_back(std::move(kept));
  } else {
    problem(fmt::format("only its first {} parts were judged; split it by node", max_readings_per_input));
  }
}

}  // namespace gpumend

#include "detect/diagnosis/judge.h"

#include <algorithm>
#include <cmath>

namespace gpumend {

std::vector<const Reading*> Judge::all(ComponentKind kind) const {
  std::vector<const Reading*> found;
  for (const Reading& each : readings_) {
    if (each.part.kind == kind) found.push_back(&each);
  }
  return found;
}

std::optional<double> Judge::usual(const Reading& reading, Measure measure, std::size_t fewest) {
  const auto [entry, fresh] = sorted_.try_emplace({reading.part.kind, reading.model, measure});
  std::vector<double>& values = entry->second;
  if (fresh) {
    for (const Reading* each : all(reading.part.kind)) {
      if (const auto value = each->model == reading.model ? each->value(measure) : std::nullopt)
        values.push_back(*value);
    }
    std::ranges::sort(values);
  }
  if (values.size() < fewest) return std::nullopt;
  // With two values, the better one is the usual one. With more, it is the value that a majority reaches.
  return values.size() == 2 ? values.back() : values[(values.size() - 1) / 2];
}

std::string Judge::shortfall(const Reading& reading, Measure measure, const Figure* figure, double margin,
                             std::string_view form) {
  const auto value = reading.value(measure);
  if (!value) return "";
  const auto shown = [&](double number) { return fmt::format(fmt::runtime(form), std::round(number * 10) / 10); };
  if (figure != nullptr && *value < figure->value) {
    return fmt::format("{}, where {} is expected ({})", shown(*value), shown(figure->value), figure->source);
  }
  // Two slots of one board often differ by design. Two results of one test should not.
  const auto siblings = usual(reading, measure, margin > 0 ? 2 : 3);
  // Two parts whose model is not known may be of different models, so they get a wide margin.
  if (margin > 0 && reading.model.empty() && !usual(reading, measure)) margin = 0.55;
  if (!siblings || *value >= *siblings * (1 - margin) || (figure != nullptr && margin == 0)) return "";
  return fmt::format("{}, where its siblings have {}", shown(*value), shown(*siblings));
}

void Judge::flag(std::string_view signature, const Reading& reading, Measure measure, std::string_view detail) {
  const Fact& fact = reading.facts.at(measure);
  Signal signal{.signature = std::string(signature),
                .host = reading.host,
                .component = reading.part,
                .file = fact.file,
                .line = fact.line,
                .last_line = fact.line,
                .text = fact.text,
                .detail = printable(detail, 300)};
  if (const Signature& known = *catalog_->find(signature); !known.part.empty()) {
    signal.component = {.kind = known.component, .name = known.part};
  }
  index.fold(signals, signal);
}

bool Judge::flag_if(std::string_view signature, const Reading& reading, std::initializer_list<Measure> measures) {
  const auto* shown = std::ranges::find_if(measures, [&](Measure each) { return reading.shows(each); });
  if (shown != measures.end()) flag(signature, reading, *shown);
  return shown != measures.end();
}

}  // namespace gpumend

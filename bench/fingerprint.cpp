// Prints a fingerprint of everything that the engine did in each seed of the simulator: its effects, history, repairs,
// tickets and faults of links. A change that should alter no behaviour must leave this output as it is.
//
// usage: fingerprint SEEDS         one line for each of the first SEEDS seeds
//        fingerprint --show SEED   the text that was hashed, to compare two builds with diff

#include <fmt/format.h>

#include <cstdio>
#include <span>

#include "base/text.h"
#include "codec/fabric_fields.h"
#include "engine/state.h"
#include "simulation/safety/simulation.h"

namespace gpumend {
namespace {

std::string describe(const Effect& any) {
  std::string text = fmt::format("effect {}", any.index());
  std::visit(
      [&](const auto& effect) {
        if constexpr (requires { effect.node; }) text += " on " + effect.node.str();
        if constexpr (requires { effect.port; }) text += " on " + codec::encode(effect.port);
        if constexpr (requires { effect.nodes; }) text += " on " + codec::encode(effect.nodes);
        if constexpr (requires { effect.neighbours; }) text += " with " + codec::encode(effect.neighbours);
        if constexpr (requires { effect.action; }) text += " " + codec::encode(effect.action);
        if constexpr (requires { effect.reason; }) text += ": " + effect.reason;
        if constexpr (requires { effect.text; }) text += ": " + effect.text;
        if constexpr (requires { effect.guard; }) text += " decided " + codec::encode(effect.guard.decided);
      },
      any);
  return text;
}

std::string transcript(const Catalog& catalog, std::uint64_t seed) {
  std::string text;
  const auto add = [&](std::string_view kind, const auto& records) {
    for (const auto& each : records) text += fmt::format("{} {}\n", kind, codec::encode(each));
  };
  sim::Hooks hooks;
  hooks.after_step = [&](const Event&, Step& step) {
    add("history", step.history);
    add("repair", step.repairs);
    add("ticket", step.tickets);
    add("link-fault", step.fabric.faults);
    for (const Effect& each : step.effects) text += describe(each) + '\n';
  };
  if (const auto violation = sim::run(catalog, seed, hooks).violation) text += "violation " + violation->what + '\n';
  return text;
}

int print_fingerprints(std::span<char*> arguments) {
  const bool show = arguments.size() == 2 && std::string_view(arguments[0]) == "--show";
  const auto number = arguments.size() == (show ? 2 : 1) ? to_number<std::uint64_t>(arguments.back()) : std::nullopt;
  if (!number) {
    fmt::print(stderr, "usage: fingerprint SEEDS | fingerprint --show SEED\n");
    return 2;
  }
  const Catalog catalog = Catalog::built_in().value();
  if (show) {
    fmt::print("{}", transcript(catalog, *number));
    return 0;
  }
  for (std::uint64_t seed = 0; seed < *number; ++seed)
    fmt::print("{} {:016x}\n", seed, std::hash<std::string>{}(transcript(catalog, seed)));
  return 0;
}

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) {
  try {
    return gpumend::print_fingerprints(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

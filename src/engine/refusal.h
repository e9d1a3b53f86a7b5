#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "model/node_name.h"

namespace gpumend {

// Why an enrolment or an operator's command was not carried out. Nothing changed.
struct Refusal {
  enum class Kind : std::uint8_t { invalid, not_found, conflict };
  Kind kind = Kind::invalid;
  std::string message;
  std::string confirm;  // set if the command lacks only this phrase of confirmation
};

// What a person must say, in event::Acknowledged, to have the node's local data lost.
[[nodiscard]] inline std::string wipe_phrase(const NodeName& node) { return "wipe " + node.str(); }

using Reply = tl::expected<void, Refusal>;

template <class... Args>
[[nodiscard]] tl::unexpected<Refusal> refuse(Refusal::Kind kind, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Refusal{kind, fmt::format(format, std::forward<Args>(args)...)});
}

}  // namespace gpumend

#include "engine/cordon_reason.h"

#include <charconv>

#include "base/text.h"

namespace gpumend {

std::optional<CordonReason> CordonReason::parse(std::string_view text) {
  std::vector<std::string_view> words;
  for (const std::string_view word : split(text, ' ')) words.push_back(word);
  if (words.size() != 4 && words.size() != 6) return std::nullopt;
  CordonReason reason{std::string(words[1])};
  if (const auto pci = PciAddress::parse(words[3])) reason.pci = *pci;
  std::uint32_t incident = 0;
  std::from_chars(words.back().begin(), words.back().end(), incident);
  reason.incident = incident;
  return reason.str() == text ? std::optional(reason) : std::nullopt;
}

std::string CordonReason::str() const {
  return fmt::format("gpumend: {}{} (incident {})", signature, pci ? " on " + pci->str() : "", incident);
}

}  // namespace gpumend

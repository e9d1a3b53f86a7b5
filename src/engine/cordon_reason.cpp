#include "engine/cordon_reason.h"

#include "base/text.h"

namespace gpumend {

std::optional<CordonReason> CordonReason::parse(std::string_view text) {
  constexpr std::size_t words_for_ticket = 3;
  std::vector<std::string_view> words = split(text, ' ');
  CordonReason reason;
  if (words.size() > 1 + words_for_ticket && words[1] == "ticket") {
    reason.ticket = to_number<std::uint64_t>(words[2]);
    words.erase(words.begin() + 1, words.begin() + 1 + words_for_ticket);
  }
  if ((words.size() != 4 && words.size() != 6) || !words.back().ends_with(')')) return std::nullopt;
  reason.signature = words[1];
  if (const auto pci = PciAddress::parse(words[3])) reason.pci = *pci;
  reason.incident = to_number<std::uint32_t>(words.back().substr(0, words.back().size() - 1)).value_or(0);
  return reason.str() == text ? std::optional(reason) : std::nullopt;
}

std::string CordonReason::str() const {
  return fmt::format("gpumend: {}{}{} (incident {})", ticket ? fmt::format("ticket {} for ", *ticket) : "", signature,
                     pci ? " on " + pci->str() : "", incident);
}

}  // namespace gpumend

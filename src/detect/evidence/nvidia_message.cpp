#include "detect/evidence/nvidia_message.h"

#include <utility>

#include "base/text.h"

namespace gpumend {
namespace {

// Removes the text up to and including `separator`, and returns the part before it. With no separator, it takes all.
[[gnu::always_inline]] inline std::string_view take_until(std::string_view& text, std::string_view separator) {
  std::size_t end = 0;
  // The pieces are only a few characters long, so a plain loop is faster than memchr.
  for (std::string_view rest = text; !consume(rest, separator); rest = text.substr(end)) {
    if (++end >= text.size()) return std::exchange(text, {});
  }
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end + separator.size());
  return taken;
}

}  // namespace

std::optional<CodedMessage> parse_coded_message(std::string_view message) {
  CodedMessage coded;
  if (!consume(message, "NVRM: Xid (")) {
    if (consume(message, "nvidia-nvswitch")) take_until(message, ": ");
    if (!consume(message, "SXid (")) return std::nullopt;
    coded.family = CodeFamily::sxid;
  }
  std::string_view where = take_until(message, "): ");
  consume(where, "PCI:");
  const auto pci = PciAddress::parse(take_until(where, " "));
  // Without its comma the code may have been cut short: "7" for "79".
  const bool whole = contains(message.substr(0, 8), ",");
  const auto code = to_number<unsigned>(take_until(message, ","));
  if (!pci || !code || !whole) return std::nullopt;
  coded.pci = *pci;
  coded.code = *code;
  coded.mig = where;
  message = trim(message);
  if (consume(message, "pid=")) take_until(message, ", ");
  if (consume(message, "name=")) coded.process = take_until(message, ", ");
  if (coded.process == "<unknown>") coded.process = {};
  coded.body = message;
  return coded;
}

std::optional<IdentityMessage> parse_identity_message(std::string_view message) {
  if (!consume(message, "NVRM: GPU ")) return std::nullopt;
  if (consume(message, "Board Serial Number: ")) return IdentityMessage{.serial = trim(message)};
  if (consume(message, "at ")) consume(message, "PCI:");
  const auto pci = PciAddress::parse(take_until(message, ": "));
  if (!pci) return std::nullopt;
  if (message.starts_with("GPU-")) return IdentityMessage{.pci = *pci, .uuid = trim(message)};
  if (consume(message, "GPU serial number is "))
    return IdentityMessage{.pci = *pci, .serial = take_until(message, ".")};
  return std::nullopt;
}

std::optional<std::size_t> find_driver_message(std::string_view text) {
  if (const auto at = text.find("NVRM: "); at != std::string_view::npos) return at;
  const auto sxid = text.find("SXid (");
  if (sxid == std::string_view::npos) return std::nullopt;
  return std::min(sxid, text.find("nvidia-nvswitch"));
}

}  // namespace gpumend

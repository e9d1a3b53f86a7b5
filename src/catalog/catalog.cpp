#include "catalog/catalog.h"

#include <algorithm>

namespace gpumend {

std::vector<TextFile> catalog_files();  // generated from catalog/

Result<Catalog> Catalog::built_in() { return parse(catalog_files()); }

bool lapsed(const Signature& signature, const Signal& known, const Stamp& now) {
  const auto& escalation = signature.escalation;
  if (!escalation || !escalation->within || known.count >= escalation->count) return false;
  return elapsed(known.last, now) > *escalation->within;
}

const Signature* Catalog::find(std::string_view name) const {
  const auto found = signatures_.find(name);
  return found == signatures_.end() ? nullptr : &found->second;
}

Result<const Signature*> Catalog::require(std::string_view name) const {
  if (const Signature* signature = find(name)) return signature;
  std::vector<std::string_view> names;
  names.reserve(signatures_.size());
  for (const auto& [each, signature] : signatures_) names.push_back(each);
  const auto near = nearest(name, names);
  return fail("'{}' is not a signature; {}", printable(name, 80),
              near ? fmt::format("did you mean '{}'?", *near) : "'gpumend explain' lists them");
}

Verdict Catalog::verdict_of(const Signal& signal) const {
  const Signature* signature = find(signal.signature);
  return signature != nullptr ? signature->verdict : Verdict::inconclusive;
}

const Code& Catalog::code(CodeFamily family, unsigned number) const {
  const CodeTable& codes = table(family);
  const auto found = codes.known.find(number);
  return found == codes.known.end() ? codes.unknown : found->second;
}

bool Catalog::opens_like_the_kernel(std::string_view message) const {
  return std::ranges::any_of(kernel_openings_, [&](const std::string& each) { return message.starts_with(each); });
}

}  // namespace gpumend

#include "simulation/replay/descriptions.h"

#include "codec/yaml/document.h"
#include "simulation/replay/shipped.h"

namespace gpumend::replay {

Result<Descriptions> Descriptions::read(const Catalog& catalog, const std::optional<TextFile>& more) {
  Descriptions all(catalog);
  for (const auto& [name, signature] : catalog.signatures()) all.known_[squeezed(name)] = &signature;
  for (const auto& [number, code] : catalog.codes(CodeFamily::xid))
    all.known_[fmt::format("xid{}", number)] = catalog.find(code.decoder->otherwise);
  const auto take = [&](const yaml::Value& top) {
    std::map<std::string, const Signature*> entries;
    for (const auto& [description, value] : top.entries()) {
      const Signature* named = value.require(catalog.require(value.text()));
      if (!entries.emplace(key_of(description), all.find(named->name)).second)
        value.reject("an earlier entry has the same words");
    }
    for (const auto& [key, signature] : entries) all.known_[key] = signature;
  };
  Result<> read = yaml::read(shipped("descriptions.yaml"), take);
  if (read && more) read = yaml::read(*more, take);
  return read.map([&] { return all; });
}

// Letters of other alphabets count, which `squeezed` would drop.
std::string Descriptions::key_of(std::string_view description) {
  std::string key = lower(description);
  std::erase_if(key, [](unsigned char c) { return c < 0x80 && (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return key;
}

const Signature* Descriptions::find(std::string_view description) const {
  const auto found = known_.find(key_of(description));
  return found == known_.end() ? nullptr : found->second;
}

}  // namespace gpumend::replay

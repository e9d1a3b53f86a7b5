#include "catalog/profile.h"

#include <algorithm>
#include <bit>

#include "codec/yaml/document.h"

namespace gpumend {
namespace {

PayloadLimit read_payload(const yaml::Value& value) {
  value.allow({"size", "p95_us", "bus_gbytes"});
  const yaml::Value size = value.at("size");
  PayloadLimit limit{size.require(parse_size(size.text()))};
  if (!std::has_single_bit(limit.bytes)) size.reject("a sweep's sizes are powers of two");
  if (const auto each = value.find("p95_us")) limit.p95_us = each->positive_real();
  if (const auto each = value.find("bus_gbytes")) limit.bus_gbytes = each->positive_real();
  if (limit.p95_us == 0 && limit.bus_gbytes == 0) value.reject("it needs 'p95_us' or 'bus_gbytes'");
  return limit;
}

}  // namespace

const Figure* Profile::find(Expect what) const {
  const auto found = figures.find(what);
  return found == figures.end() ? nullptr : &found->second;
}

bool Profile::fits(std::string_view model) const {
  return std::ranges::any_of(models, [&](const std::string& pattern) { return matches_glob(pattern, model); });
}

Profile read_profile(const std::string& name, const yaml::Value& value, const Profiles& known) {
  Profile profile;
  if (const auto base = value.find("base")) profile = base->require(find_profile(base->text(), known));
  profile.name = name;
  for (const auto& [key, each] : value.entries()) {
    if (key == "base") continue;
    if (key == "models") {
      profile.models = each.texts();
    } else if (key == "payloads") {
      profile.payloads.clear();
      for (const yaml::Value& item : each.items()) profile.payloads.push_back(read_payload(item));
    } else if (const auto what = each.choice<Expect>(key); each.is_mapping()) {
      each.allow({"value", "source"});
      profile.figures[what] = {each.at("value").positive_real(), printable(each.at("source").text(), 200)};
    } else if (each.text() == "none") {
      profile.figures.erase(what);
    } else {
      profile.figures[what] = {each.positive_real(), name};
    }
  }
  if (profile.figures.empty() && profile.payloads.empty())
    value.reject("a profile needs a figure, such as 'gpus: 8', or a 'base'");
  return profile;
}

Result<Profile> parse_profile(const TextFile& file, const Profiles& known) {
  Profile profile;
  return yaml::read(file, [&](const yaml::Value& top) { profile = read_profile(printable(file.name), top, known); })
      .map([&] { return profile; });
}

Result<Profile> find_profile(std::string_view name, const Profiles& known) {
  if (const auto found = known.find(lower(name)); found != known.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& [each, profile] : known) names.push_back(each);
  return fail("'{}' is not a profile; the built-in ones are {}", printable(name, 200), join(names, ", "));
}

// A profile's floors hold from 8 GiB up. These are the shares of its peak that a healthy B200 node reached at smaller
// sizes.
double floor_share_at(double bytes) {
  constexpr double mebibyte = 1U << 20U;
  if (bytes >= 4096 * mebibyte) return 1;
  if (bytes >= 1024 * mebibyte) return 0.85;
  return bytes >= 128 * mebibyte ? 0.67 : 0;
}

const Profile* profile_for(std::string_view model, const Profiles& known) {
  const auto found = std::ranges::find_if(known, [&](const auto& each) { return each.second.fits(model); });
  return found == known.end() ? nullptr : &found->second;
}

}  // namespace gpumend

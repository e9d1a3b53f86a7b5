#include "drivers/config_context.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "platform/file.h"

namespace gpumend {

std::string ConfigContext::add_program(const std::string& name) {
  if (!contains(name, "/")) return *programs.insert(name).first;
  std::string path = (folder / name).lexically_normal();
  programs.insert(path);
  const std::string warning = path + " is missing or cannot be run";
  if (::access(path.c_str(), X_OK) != 0 && std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  return path;
}

SecretSource ConfigContext::read_secret_source(const yaml::Value& value) {
  constexpr std::string_view expected = "a secret is not written here; give {file: PATH} or {env: NAME}";
  if (!value.is_mapping() || value.entries().size() != 1) value.reject(expected);
  const auto file = value.find("file");
  if (!file && !value.find("env")) value.reject(expected);
  SecretSource source = file ? SecretSource{folder / file->text()} : SecretSource{.variable = value.at("env").text()};
  if (const auto read = source.read(); !read) warnings.push_back(read.error().message);
  return source;
}

HttpRoute ConfigContext::read_tls(const yaml::Value& value) const {
  value.allow({"ca", "pin", "verify"});
  if (value.entries().size() > 1) value.reject("give one of 'ca', 'pin' and 'verify'");
  HttpRoute route;
  if (const auto each = value.find("ca")) {
    route.trust.authorities = each->require(read_file(folder / each->text()));
    if (!contains(route.trust.authorities, "BEGIN CERTIFICATE")) each->reject("the file holds no certificate in PEM");
  }
  if (const auto each = value.find("pin")) route.pin = each->require(parse_fingerprint(each->text()));
  if (const auto each = value.find("verify")) route.verify = each->boolean();
  return route;
}

}  // namespace gpumend

#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "codec/yaml/document.h"
#include "platform/curl/curl_client.h"
#include "platform/secret.h"

namespace gpumend {

// What the readers of all sections of the configuration share.
struct ConfigContext {
  std::filesystem::path folder;    // relative paths start here
  std::set<std::string> programs;  // that the controller will run, which `gpumend doctor` looks for
  std::vector<std::string> warnings;

  // Adds a program to `programs`, and returns how to call it. A name with a '/' starts at `folder`, and gives a warning
  // if it cannot be run. Any other name is looked up in PATH when it is run.
  std::string add_program(const std::string& name);
  // Reads `{file: PATH}` or `{env: NAME}`. A secret that cannot be read yet gives a warning.
  [[nodiscard]] SecretSource read_secret_source(const yaml::Value& value);
  // Reads `{ca: PATH}`, `{pin: SHA256}` or `{verify: false}`.
  [[nodiscard]] HttpRoute read_tls(const yaml::Value& value) const;
};

}  // namespace gpumend

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpumend::kube {

struct Rental {
  std::string provider;
  std::string instance_id;

  bool operator==(const Rental&) const = default;
};

// Reads a Node's spec.providerID. It gives nothing for a system that a site can run on its own machines, such as
// Metal3, vSphere or OpenStack.
[[nodiscard]] std::optional<Rental> rental_of(std::string_view provider_id);

}  // namespace gpumend::kube

#include "drivers/kubernetes/providers.h"

#include <array>

#include "base/text.h"

namespace gpumend::kube {
namespace {

struct Cloud {
  std::string_view scheme;
  std::string_view name;
};

constexpr std::array clouds{
    Cloud{"aws://", "AWS"},           // aws:///ZONE/INSTANCE
    Cloud{"gce://", "Google Cloud"},  // gce://PROJECT/ZONE/NAME, which needs all three to be unique
    Cloud{"azure://", "Azure"},       // azure:///subscriptions/..., which is the machine's resource id
    Cloud{"oci://", "Oracle Cloud"}, Cloud{"digitalocean://", "DigitalOcean"},
    Cloud{"linode://", "Linode"},    Cloud{"hcloud://", "Hetzner"},
    Cloud{"hrobot://", "Hetzner"},   Cloud{"nebius://", "Nebius"},
    Cloud{"crusoe://", "Crusoe"}};

}  // namespace

std::optional<Rental> rental_of(std::string_view provider_id) {
  // Oracle's own clusters leave the scheme out.
  const std::string whole = (provider_id.starts_with("ocid1.instance.") ? "oci://" : "") + std::string(provider_id);
  for (const Cloud& cloud : clouds) {
    std::string_view id = whole;
    if (!consume(id, cloud.scheme)) continue;
    if (cloud.scheme == "aws://") id.remove_prefix(id.rfind('/') + 1);
    if (!id.empty()) return Rental{std::string(cloud.name), printable(id)};
  }
  return std::nullopt;
}

}  // namespace gpumend::kube

#pragma once

#include <filesystem>

#include "platform/curl/curl_client.h"
#include "platform/process.h"
#include "platform/secret.h"

namespace gpumend {

// Where a Kubernetes API server is, and who we are to it.
struct ClusterAccess {
  std::string server;
  HttpRoute route;
  std::string token;
  std::optional<SecretSource> token_file;  // read for each request, since it is rotated
  std::optional<Invocation> plugin;        // prints an ExecCredential
  std::string own_namespace;
};

// An empty `context` is the file's current one.
[[nodiscard]] Result<ClusterAccess> read_kubeconfig(const std::filesystem::path& file, const std::string& context);

// The UID of the pod that a service account's token is bound to, as those that a kubelet mounts are. Otherwise empty.
[[nodiscard]] std::string pod_of_token(std::string_view token);

// From a pod's environment and its service account.
[[nodiscard]] Result<ClusterAccess> access_in_cluster(const std::filesystem::path& service_account);

}  // namespace gpumend

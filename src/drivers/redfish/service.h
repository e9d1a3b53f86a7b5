#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drivers/bmc/bmc.h"
#include "drivers/document.h"
#include "platform/curl/curl_client.h"

namespace gpumend {

struct RedfishResource {
  std::string path;  // where it was found, after any redirect
  Document body;
  std::string etag;
};

// Reads and writes the resources of one BMC. It deals with redirects, busy answers, tasks and ETags, and never sends
// the password to another server. A link is a path, or a URL on this BMC.
class RedfishService {
 public:
  // Takes one page of a collection, and may change the link to the next.
  using PageReader = std::function<void(const Document& page, std::string& next_link)>;

  // `name` is the BMC's address as the site wrote it, and `origin` the URL that `client` was made with.
  RedfishService(CurlClient client, std::string name, std::string origin, std::string authorization);

  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] Result<RedfishResource> read(const std::string& link, const CallLimits& limits);
  // Like `read`, but a 404 gives no resource and no error.
  [[nodiscard]] Result<std::optional<RedfishResource>> find(const std::string& link, const CallLimits& limits);
  [[nodiscard]] Result<Document> body_of(const std::string& link, const CallLimits& limits);
  [[nodiscard]] Result<> read_pages(std::string collection, const PageReader& reader, const CallLimits& limits);
  // The links to a short collection's members.
  [[nodiscard]] Result<std::vector<std::string>> members(const std::string& collection, const CallLimits& limits);

  // These two wait for a task that the write begins. `what` names the action in an error.
  [[nodiscard]] Bmc::Sent post(const std::string& link, const Document& body, const std::string& what,
                               const CallLimits& limits);
  [[nodiscard]] Bmc::Sent patch(const RedfishResource& resource, const Document& change, const CallLimits& limits);

 private:
  struct Answer {
    Result<HttpReply> reply;
    bool may_have_run = false;  // of a write that got no reply
  };

  [[nodiscard]] Result<HttpReply> send_once(HttpRequest request, const CallLimits& limits);
  // These two follow redirects, and leave the last path in their first argument.
  [[nodiscard]] Result<HttpReply> send_read(std::string& path, const CallLimits& limits);
  [[nodiscard]] Answer send_write(HttpRequest& request, const CallLimits& limits);
  [[nodiscard]] Result<std::string> path_of(const std::string& link, const std::string& from_path) const;

  [[nodiscard]] Bmc::Sent judge(const Answer& answer, const std::string& what, const CallLimits& limits);
  [[nodiscard]] Result<> await_task(HttpReply accepted, const std::string& what, const CallLimits& limits);
  [[nodiscard]] std::string complaint(const std::string& what, const HttpReply& reply) const;

  CurlClient client_;
  std::string name_;
  std::string origin_;
  std::string authorization_;
};

// The link that the object at `path` holds.
[[nodiscard]] std::string link_at(const Document& resource, Path path);
// The last part of a link.
[[nodiscard]] std::string id_of(std::string_view link);

}  // namespace gpumend

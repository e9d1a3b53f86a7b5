#include "drivers/redfish/service.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "platform/curl/urls.h"

namespace gpumend {
namespace {

constexpr std::size_t max_collection_pages = 100;
constexpr std::size_t max_members = 32;  // of systems, managers and logs

Document body_in(const HttpReply& reply) { return parse_document(reply.body).value_or(Document()); }

std::string location_in(const HttpReply& reply) {
  const auto location = reply.headers.find("location");
  return location == reply.headers.end() ? "" : location->second;
}

std::string reason_in(const HttpReply& reply) {
  if (reply.status == 401) return "the user or the password is wrong";
  const Document body = body_in(reply);
  for (const Document& each : list_at(body, {"error", "@Message.ExtendedInfo"})) {
    if (!text_at(each, {"Message"}).empty()) return printable(text_at(each, {"Message"}), 300);
  }
  return printable(text_at(body, {"error", "message"}), 300);
}

// Dell's iDRAC and HPE's iLO say that they are not ready with messages of their own, in a 400 or a 500.
bool says_busy(const HttpReply& reply) {
  constexpr auto messages = words("SYS518", "InvalidOperationForSystemState", "UnableToModifyDuringSystemPOST");
  const auto is_said = [&](std::string_view message) { return contains(reply.body, message); };
  return reply.status == 503 || reply.status == 429 || (reply.status >= 400 && std::ranges::any_of(messages, is_said));
}

// Whether a redirect proves that a write did not run. A 301 or a 302 can also follow one that did, unless it only
// corrects the slash at the end of the path.
bool asks_to_repeat(long status, const std::string& path, const Result<std::string>& new_path) {
  if (status == 307 || status == 308) return true;
  return (status == 301 || status == 302) && new_path && (*new_path == path + "/" || *new_path + "/" == path);
}

// What to send as If-Match, in turn; an empty text means no header. Some BMCs refuse their own weak tags, some refuse
// every tag, and some insist on the header.
std::vector<std::string> tags_to_try(const std::string& etag) {
  std::vector<std::string> tags;
  if (!etag.empty()) tags.push_back(etag);
  if (etag.starts_with("W/")) tags.push_back(etag.substr(2));
  tags.insert(tags.end(), {"", "*"});
  return tags;
}

enum class TaskProgress : std::uint8_t { running, finished, failed };

// The reply may hold a Task, or be what the write itself would have answered.
TaskProgress progress_in(const HttpReply& reply) {
  const Document task = body_in(reply);
  const std::string state = text_at(task, {"TaskState"});
  if (state == "Exception" || state == "Killed" || state == "Cancelled") return TaskProgress::failed;
  if (state == "Completed")
    return text_at(task, {"TaskStatus"}) == "Critical" ? TaskProgress::failed : TaskProgress::finished;
  if (!state.empty() || reply.status == 202 || reply.status == 503 || reply.status == 429) return TaskProgress::running;
  // These are about the monitor, which a BMC may drop when its task ends.
  const bool unreadable = reply.status == 401 || reply.status == 403 || reply.status == 404 || reply.status == 410;
  return reply.status < 400 || unreadable ? TaskProgress::finished : TaskProgress::failed;
}

std::string reason_in_task(const HttpReply& reply) {
  const Document task = body_in(reply);
  const Document::array_t& messages = list_at(task, {"Messages"});
  std::string reason = messages.empty() ? reason_in(reply) : printable(text_at(messages.back(), {"Message"}), 300);
  return reason.empty() ? "it gave no reason" : reason;
}

}  // namespace

std::string link_at(const Document& resource, Path path) { return text_at(at(resource, path), {"@odata.id"}); }

std::string id_of(std::string_view link) {
  while (link.ends_with('/')) link.remove_suffix(1);
  return std::string(link.substr(link.rfind('/') + 1));
}

RedfishService::RedfishService(CurlClient client, std::string name, std::string origin, std::string authorization)
    : client_(std::move(client)),
      name_(std::move(name)),
      origin_(std::move(origin)),
      authorization_(std::move(authorization)) {}

// ---- Requests

Result<std::string> RedfishService::path_of(const std::string& link, const std::string& from_path) const {
  return path_on_origin(origin_, from_path, link).map_error([&](const Error& error) {
    return Error{fmt::format("the BMC {} gave a link that leads {}", name_, error.message)};
  });
}

Result<HttpReply> RedfishService::send_once(HttpRequest request, const CallLimits& limits) {
  request.timeout = limits.request_timeout();
  request.headers.insert({{"Authorization", authorization_}, {"Accept", "application/json"}, {"OData-Version", "4.0"}});
  return client_.send(request, request.method == "GET" ? limits.stop : std::stop_token());
}

Result<HttpReply> RedfishService::send_read(std::string& path, const CallLimits& limits) {
  std::string link = std::exchange(path, "/");
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    if (limits.request_timeout() == Duration{}) return fail("the BMC {} is too slow", name_);
    const auto next = path_of(link, path);
    if (!next) return failure(next);
    path = *next;
    auto reply = send_once({.path = path}, limits);
    if (!reply || reply->status / 100 != 3) return reply;
    link = location_in(*reply);
  }
  return fail("the BMC {} redirects {} without end", name_, printable(path, 100));
}

RedfishService::Answer RedfishService::send_write(HttpRequest& request, const CallLimits& limits) {
  Result<std::string> next = path_of(request.path, "/");
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    if (!next) return {failure(next)};
    request.path = *next;
    if (const auto allowed = limits.allow_write(); !allowed) return {failure(allowed)};
    client_.disconnect();
    auto reply = send_once(request, limits);
    if (!reply || reply->status / 100 != 3) return {std::move(reply), client_.was_sent()};
    next = path_of(location_in(*reply), request.path);
    if (!asks_to_repeat(reply->status, request.path, next)) return {std::move(reply)};
  }
  return {fail("the BMC {} redirects {} without end", name_, printable(request.path, 100))};
}

std::string RedfishService::complaint(const std::string& what, const HttpReply& reply) const {
  const std::string reason = reason_in(reply);
  return fmt::format("the BMC {} answered {} to {}{}", name_, reply.status, printable(what, 100),
                     reason.empty() ? "" : ": " + reason);
}

// ---- Reads

Result<std::optional<RedfishResource>> RedfishService::find(const std::string& link, const CallLimits& limits) {
  std::string path = link;
  auto reply = send_read(path, limits);
  const auto may_pass = [&] { return says_busy(*reply) || (reply->status >= 500 && reply->status != 501); };
  while (reply && may_pass() && limits.wait_to_retry(reply->retry_after().value_or(Duration{})))
    reply = send_read(path, limits);
  if (!reply) return failure(reply);
  if (reply->status == 404) return std::nullopt;
  if (!reply->ok()) return fail("{}", complaint(link, *reply));
  auto body = parse_document(reply->body);
  if (!body) return fail("the BMC {} answered {}, but {}", name_, printable(link, 100), body.error().message);
  std::string etag = reply->headers["etag"].empty() ? text_at(*body, {"@odata.etag"}) : reply->headers["etag"];
  return RedfishResource{std::move(path), std::move(*body), std::move(etag)};
}

Result<RedfishResource> RedfishService::read(const std::string& link, const CallLimits& limits) {
  return find(link, limits).and_then([&](std::optional<RedfishResource> found) -> Result<RedfishResource> {
    if (!found) return fail("the BMC {} answered 404 to {}", name_, printable(link, 100));
    return std::move(*found);
  });
}

Result<Document> RedfishService::body_of(const std::string& link, const CallLimits& limits) {
  return read(link, limits).map([](RedfishResource resource) { return std::move(resource.body); });
}

Result<> RedfishService::read_pages(std::string collection, const PageReader& reader, const CallLimits& limits) {
  std::set<std::string> seen;
  for (std::string link = std::move(collection);
       !link.empty() && seen.size() < max_collection_pages && seen.insert(link).second;) {
    const auto page = body_of(link, limits);
    if (!page) return failure(page);
    link = text_at(*page, {page->contains("@odata.nextLink") ? "@odata.nextLink" : "Members@odata.nextLink"});
    reader(*page, link);
  }
  return {};
}

Result<std::vector<std::string>> RedfishService::members(const std::string& collection, const CallLimits& limits) {
  std::vector<std::string> links;
  const auto take = [&](const Document& page, std::string&) {
    for (const Document& member : list_at(page, {"Members"})) {
      if (links.size() < max_members) links.push_back(link_at(member, {}));
    }
  };
  return read_pages(collection, take, limits).map([&] { return links; });
}

// ---- Writes

Bmc::Sent RedfishService::post(const std::string& link, const Document& body, const std::string& what,
                               const CallLimits& limits) {
  HttpRequest request{"POST", link, {}, dump_document(body)};
  return judge(send_write(request, limits), what, limits);
}

Bmc::Sent RedfishService::patch(const RedfishResource& resource, const Document& change, const CallLimits& limits) {
  HttpRequest request{"PATCH", resource.path, {}, dump_document(change)};
  Answer answer;
  for (const std::string& tag : tags_to_try(resource.etag)) {
    request.headers.clear();
    if (!tag.empty()) request.headers["If-Match"] = tag;
    answer = send_write(request, limits);
    if (!answer.reply || (answer.reply->status != 412 && answer.reply->status != 428)) break;
  }
  return judge(answer, "a change of " + resource.path, limits);
}

Bmc::Sent RedfishService::judge(const Answer& answer, const std::string& what, const CallLimits& limits) {
  using enum ActionOutcome;
  if (!answer.reply) return {answer.may_have_run ? failed : not_issued, answer.reply.error().message};
  const HttpReply& reply = *answer.reply;
  if (reply.status == 202) {
    const Result<> task = await_task(reply, what, limits);
    // A task that failed had begun, so nobody can tell how far it got.
    return task ? Bmc::Sent{done, ""} : Bmc::Sent{failed, task.error().message};
  }
  if (reply.ok() || reply.status == 303) return {done, ""};
  if (says_busy(reply)) return {not_issued, complaint(what, reply), reply.retry_after().value_or(Duration{})};
  const bool refused = reply.status / 100 == 4 || reply.status == 501;
  return {refused ? not_issued : failed, complaint(what, reply)};
}

// It fails only if the task is seen to fail. One that cannot be watched, or is still running after `timeout`, is judged
// by its effect, as every write is.
Result<> RedfishService::await_task(HttpReply accepted, const std::string& what, const CallLimits& limits) {
  // The Task is preferred to its monitor, because OpenBMC's monitor answers 204 even when the task has failed.
  const Document task = body_in(accepted);
  std::string link = task.contains("TaskState") ? link_at(task, {}) : "";
  if (link.empty()) link = location_in(accepted);
  const bool can_watch = path_of(link, "/").has_value();

  HttpReply latest = std::move(accepted);
  const Instant end = steady_clock() + limits.timeout;
  while (can_watch && progress_in(latest) == TaskProgress::running &&
         limits.wait_to_poll(end, latest.retry_after().value_or(Duration{}))) {
    std::string path = link;
    if (auto reply = send_read(path, limits)) latest = std::move(*reply);
  }
  if (progress_in(latest) != TaskProgress::failed) return {};
  return fail("the BMC {} accepted {}, but its task failed: {}", name_, printable(what, 100), reason_in_task(latest));
}

}  // namespace gpumend

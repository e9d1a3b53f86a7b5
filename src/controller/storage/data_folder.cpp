#include "controller/storage/data_folder.h"

#include <sys/stat.h>

#include <fstream>

#include "codec/codec.h"

namespace gpumend {

template <class Visitor>
void fields(Visitor& field, StoreMemory& value) {
  field.required("had_store", value.had_store);
  field("origin", value.position.origin);
  field("entry", value.position.end.entry);
  field("hash", value.position.end.hash);
  field("restored", value.position.restored);
  field("led", value.led);
  field("lock_stamp", value.lock_stamp);
  field("restores", value.restores);
}

namespace {

namespace fs = std::filesystem;

constexpr std::string_view memory_file = "store.json";
// Its lines are only ever added: "token DIGEST TIME", and "credential NODE OLD-DIGEST NEW-DIGEST".
constexpr std::string_view ended_file = "ended-secrets";
constexpr Duration between_saves = 5s;

bool is_there(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

fs::path log_of(const fs::path& database) { return database.string() + "-wal"; }

// This is for a folder with no store.json. One sign alone proves nothing, since a site can provide token files
// before the first start.
bool shows_a_store(const StoreAddress& address) {
  const fs::path folder = address.file.parent_path();
  const bool tokens =
      is_there(folder / "admin.token") || is_there(folder / "enrol.token") || is_there(folder / "job.token");
  const std::array signs{tokens, is_there(folder / "lock"), is_there(address.file)};
  return is_there(log_of(address.file)) || std::ranges::count(signs, true) >= 2;
}

// A line that a loss of power has cut short has too few words, or a digest that matches nothing.
Result<> each_line(const fs::path& file, const std::function<void(const std::vector<std::string_view>&)>& take) {
  if (!is_there(file)) return {};
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) take(split_words(line));
  if (!lines.eof()) return fail("cannot read {}: {}", file.string(), last_error());
  return {};
}

Result<StoreMemory> read_memory(const StoreAddress& address) {
  const fs::path file = address.file.parent_path() / memory_file;
  if (!is_there(file)) return StoreMemory{.had_store = shows_a_store(address)};
  const auto text = read_file(file);
  if (!text) return failure(text);
  // Even a damaged file shows that there was a store.
  return codec::decode<StoreMemory>(*text, codec::Trust::own).value_or(StoreMemory{.had_store = true});
}

tl::unexpected<Error> store_is_gone(const StoreAddress& address) {
  return fail(
      "{}, but the data folder {} shows that there was a store. Without it gpumend would forget the history, pauses, "
      "exclusions and repairs under way. Bring it back, or run 'gpumend restore' with a backup. To start again from "
      "nothing, stop the controller and empty the data folder",
      address.shared() ? "the database is empty" : address.file.string() + " is missing or empty",
      address.file.parent_path().string());
}

}  // namespace

Result<DataFolder> DataFolder::claim(const StoreAddress& address) {
  const bool is_new_to_us = !is_there(address.file.parent_path() / memory_file);
  const bool had_store = shows_a_store(address);  // before the lock adds a sign
  auto lock = claim_folder(address.file.parent_path());
  if (!lock) return failure(lock);
  auto memory = is_new_to_us ? StoreMemory{.had_store = had_store} : read_memory(address);
  if (!memory) return failure(memory);
  struct stat about{};
  if (::fstat(lock->get(), &about) != 0) return fail("cannot look at the data folder's lock: {}", last_error());
  // A copy of the folder has missed whatever was revoked after it was made.
  const std::string stamp = fmt::format("{}.{:09}", about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
  if (std::exchange(memory->lock_stamp, stamp) != stamp) memory->led = false;
  DataFolder folder(address, std::move(*lock), std::move(*memory));
  folder.changed_ = is_new_to_us;
  const auto take = [&](const std::vector<std::string_view>& words) {
    if (words.size() == 3 && words[0] == "token")
      folder.revoked_.emplace(words[1], parse_time(words[2]).value_or(wall_clock()));
  };
  return each_line(folder.path(ended_file), take).and_then([&] { return folder.save(Urgency::now); }).map([&] {
    return std::move(folder);
  });
}

Result<> DataFolder::may_start_afresh(const StoreAddress& address) {
  const auto memory = read_memory(address);
  if (memory && memory->had_store) return store_is_gone(address);
  return memory.map(discard);
}

Result<> DataFolder::lock_store() {
  if (address_.shared() || store_lock_) return {};
  return lock_database(address_.file, IfAbsent::create).map([&](Descriptor lock) { store_lock_ = std::move(lock); });
}

Result<Store> DataFolder::open_store() {
  if (memory_.had_store && !address_.shared() && holds_no_database(address_.file)) return store_is_gone(address_);
  if (const auto locked = lock_store(); !locked) return failure(locked);
  if (!memory_.had_store) return Store::open(address_);
  auto store = Store::open_existing(address_);
  if (!store) return failure(store);
  std::optional<Store>& found = *store;
  if (!found) return store_is_gone(address_);
  return std::move(*found);
}

Result<DataFolder::Continuity> DataFolder::compare(Store& store) const {
  const auto now = store.position();
  if (!now) return failure(now);
  if (memory_.had_store && now->origin.empty()) return store_is_gone(address_);
  const StorePosition& known = memory_.position;
  const bool newly_restored = !now->restored.empty() && !memory_.restores.contains(now->restored);
  if (known.origin.empty() || newly_restored || *now == known) return Continuity::continues;
  if (now->origin != known.origin) {
    return fail(
        "the store is not the one that the data folder {} was used with: its history starts differently. Check 'store' "
        "in the configuration, or run 'gpumend restore' into an empty one. To use this store all the same, stop the "
        "controller and remove {}",
        address_.file.parent_path().string(), path(memory_file).string());
  }
  return store.holds(known.end).map([](bool holds) { return holds ? Continuity::continues : Continuity::went_back; });
}

void DataFolder::note(const StorePosition& position, bool leads) {
  if (position.origin.empty()) return;
  const StorePosition& known = memory_.position;
  changed_ = changed_ || position.origin != known.origin || position.restored != known.restored || leads != memory_.led;
  note(position.end);
  memory_.had_store = true;
  memory_.position = position;
  memory_.led = leads;
  if (!position.restored.empty()) memory_.restores.insert(position.restored);
}

void DataFolder::note(const HistoryEnd& end) {
  if (end == memory_.position.end) return;
  memory_.position.end = end;
  advanced_ = true;
}

void DataFolder::note(const std::vector<Token>& tokens) {
  for (const Token& token : tokens) {
    if (token.revoked && revoked_.emplace(token.digest, *token.revoked).second)
      ended_ += fmt::format("token {} {}\n", token.digest, format_time(*token.revoked));
  }
}

void DataFolder::note(const ReplacedCredential& credential) {
  ended_ += fmt::format("credential {} {} {}\n", credential.node.str(), credential.old_digest, credential.new_digest);
}

Result<> DataFolder::save(Urgency urgency) {
  if (!ended_.empty()) {
    // The line before may have been cut short.
    if (auto added = append_to_file(path(ended_file), "\n" + ended_); !added) return added;
    ended_.clear();
  }
  const bool due = advanced_ && (urgency == Urgency::now || steady_clock() >= next_save_);
  if (!changed_ && !due) return {};
  next_save_ = steady_clock() + between_saves;
  return replace_file(path(memory_file), codec::encode(memory_) + "\n", Durability::survives_power_loss).map([&] {
    changed_ = advanced_ = false;
  });
}

Result<Store> DataFolder::restore(const fs::path& backup) {
  if (const auto locked = is_there(address_.file) ? lock_store() : Result<>(); !locked) return failure(locked);
  // It has the last commits of a database that was moved aside, and SQLite would delete it.
  if (const fs::path log = log_of(address_.file);
      !address_.shared() && holds_no_database(address_.file) && is_there(log)) {
    std::error_code error;
    fs::rename(log, log.string() + ".old", error);
    if (error) return fail("cannot move {} aside: {}", log.string(), error.message());
  }
  auto store = Store::restore(backup, address_);
  if (!store) return store;
  const auto position = store->position();
  auto tokens = store->tokens();
  if (!position) return failure(position);
  if (!tokens) return failure(tokens);
  if (memory_.led && memory_.position.origin == position->origin) return store;
  for (Token& token : *tokens) {
    token.unconfirmed = !token.revoked;
    if (const auto written = store->write(token); !written) return failure(written);
  }
  return store;
}

Result<std::vector<HistoryEntry>> DataFolder::revoke_tokens_again(Store& store, Time now) const {
  auto tokens = store.tokens();
  if (!tokens) return failure(tokens);
  std::vector<HistoryEntry> entries;
  for (Token& token : *tokens) {
    const auto revoked = revoked_.find(token.digest);
    if (token.revoked || revoked == revoked_.end()) continue;
    token.revoked = revoked->second;
    token.unconfirmed = false;
    if (const auto written = store.write(token); !written) return failure(written);
    entries.push_back(
        {.time = now,
         .kind = HistoryKind::configuration,
         .actor = "gpumend",
         .text = fmt::format("Revoked the token {} again: it was revoked at {}, after the backup was taken", token.name,
                             format_time(revoked->second))});
  }
  return store.write(Step{.history = entries}).map([&] { return entries; });
}

Result<> DataFolder::replace_credentials_again(Store& store) const {
  const auto stored = store.credentials();
  if (!stored) return failure(stored);
  std::map<std::string, std::string, std::less<>> digests;  // by node
  for (const auto& [node, digest] : *stored) digests[node.str()] = digest;
  Result<> done = each_line(path(ended_file), [&](const std::vector<std::string_view>& words) {
    if (words.size() != 4 || words[0] != "credential") return;
    if (const auto held = digests.find(words[1]); held != digests.end() && held->second == words[2])
      held->second = words[3];
  });
  for (const auto& [node, digest] : *stored) {
    if (done && digests[node.str()] != digest) done = store.write_credential(node, digests[node.str()]);
  }
  return done;
}

}  // namespace gpumend

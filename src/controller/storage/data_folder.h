#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "platform/clock.h"
#include "store/store.h"

namespace gpumend {

// The content of store.json.
struct StoreMemory {
  bool had_store = false;
  StorePosition position;          // empty if only an earlier release has used the folder
  bool led = false;                // when it last ran, so that it knows of every revocation
  std::string lock_stamp;          // when its lock file was made, which no copy of the folder keeps
  std::set<std::string> restores;  // each StorePosition::restored that it has seen
};

struct ReplacedCredential {
  NodeName node;
  std::string old_digest;
  std::string new_digest;
};

// A controller's data folder. It remembers what the store cannot be trusted to remember about itself: that it existed,
// how far it had come, and which secrets had ended. So a store that is lost, swapped or put back is noticed.
class DataFolder {
 public:
  enum class Continuity : bool {
    continues,  // or it is the first, or 'gpumend restore' has filled it
    went_back,  // it lacks history that it once had
  };

  // Makes it if need be, and holds it against other processes. It must outlive the stores that it opens.
  [[nodiscard]] static Result<DataFolder> claim(const StoreAddress& address);
  // An error if the folder, which may be in use, has had a store.
  [[nodiscard]] static Result<> may_start_afresh(const StoreAddress& address);

  // It makes a store only where there has never been one.
  [[nodiscard]] Result<Store> open_store();
  // An error if the store is empty or is another one.
  [[nodiscard]] Result<Continuity> compare(Store& store) const;

  // These note what has been committed. `save` writes it down.
  void note(const StorePosition& position, bool leads);
  void note(const HistoryEnd& end);
  void note(const std::vector<Token>& tokens);
  void note(const ReplacedCredential& credential);
  enum class Urgency : bool { can_wait, now };
  // The end of the history alone can wait a few seconds.
  [[nodiscard]] Result<> save(Urgency urgency);

  // Fills an empty store from a backup. Nothing lasts until the caller commits. Unless this is the folder of that
  // store's last leader, nobody knows which tokens have been revoked since, and all are left unconfirmed.
  [[nodiscard]] Result<Store> restore(const std::filesystem::path& backup);
  // A store that was put back has forgotten which secrets were revoked or replaced. These two do that again.
  [[nodiscard]] Result<std::vector<HistoryEntry>> revoke_tokens_again(Store& store, Time now) const;
  [[nodiscard]] Result<> replace_credentials_again(Store& store) const;

 private:
  DataFolder(StoreAddress address, Descriptor lock, StoreMemory memory)
      : address_(std::move(address)), lock_(std::move(lock)), memory_(std::move(memory)) {}
  [[nodiscard]] Result<> lock_store();
  [[nodiscard]] std::filesystem::path path(std::string_view name) const { return address_.file.parent_path() / name; }

  StoreAddress address_;
  Descriptor lock_;
  Descriptor store_lock_;
  StoreMemory memory_;
  std::map<std::string, Time> revoked_;  // by the tokens' digests
  std::string ended_;                    // lines that are not yet written
  bool changed_ = false;
  bool advanced_ = false;
  Instant next_save_;
};

}  // namespace gpumend

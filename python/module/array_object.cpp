// The values of Python's arrays: views that show writes, and memory that other libraries share.

#include <chrono>
#include <thread>

#include "exchange.hpp"
#include "gil.hpp"
#include "objects.hpp"

namespace isobit::python {
namespace {

/// Letting go of a GPU's memory can mean waiting for it.
void let_go(std::optional<Array>& array) {
  if (!array || !array->device().info().is_gpu || array->node().use_count() > 1) return;
  unlocked([&] { array.reset(); });
}

/// As a whole array of its own, it then has every view that it had.
bool is_in_row_major_order(const Region& region) {
  std::int64_t least = 1;
  for (int axis = region.rank; axis-- > 0;) {
    if (region.lengths[axis] == 1) continue;
    if (region.strides[axis] < least) return false;
    least = region.strides[axis] + 1;
  }
  return true;
}

}  // namespace

struct Family {
  explicit Family(Array array) : whole(std::move(array)) {}
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  ~Family() { let_go(whole); }

  void await_writer() const {
    if (writer != 0 && writer == PyThread_get_thread_ident()) {
      throw std::runtime_error("a signal handler cannot use an array that is being written");
    }
    while (writer != 0) unlocked([] { std::this_thread::sleep_for(std::chrono::microseconds(20)); });
  }

  std::optional<Array> whole;
  /// The views that keep a value.
  std::vector<ArrayObject*> keepers;
  std::uint64_t writes = 0;
  /// The thread that is changing `whole` without the GIL.
  unsigned long writer = 0;
  /// That of the array itself, which a write through a view must reset.
  bool* is_shared = nullptr;
};

ArrayObject::~ArrayObject() {
  if (family_) {
    std::vector<ArrayObject*>& keepers = family_->keepers;
    if (array_) {
      keepers.back()->place_ = place_;
      keepers[place_] = keepers.back();
      keepers.pop_back();
    }
    if (!region_) family_->is_shared = nullptr;
    const bool is_left_alone = family_.use_count() == 2 && keepers.size() == 1;
    if (is_left_alone && is_in_row_major_order(keepers[0]->region_.value())) keepers[0]->leave_family();
  }
  let_go(array_);
}

/// The last view need not keep the whole array alive.
void ArrayObject::leave_family() {
  family_->keepers.clear();
  region_.reset();
  family_.reset();
}

Family& ArrayObject::family() {
  if (!family_) {
    family_ = std::make_shared<Family>(std::move(array_).value());
    family_->is_shared = &is_shared_;
    array_.reset();
  }
  return *family_;
}

void ArrayObject::keep(Array view) {
  place_ = family_->keepers.size();
  family_->keepers.push_back(this);
  array_ = std::move(view);
}

const Array& ArrayObject::from_family() {
  // The view may be left alone meanwhile.
  const std::shared_ptr<Family> family = family_;
  family->await_writer();
  if (!array_ && !region_) return family->whole.value();
  if (!array_) keep(view_at(family->whole.value(), *region_));
  return array_.value();
}

ArrayObject::Origin ArrayObject::origin() {
  const Region region = region_ ? *region_ : Region(array().shape());
  const std::uint64_t writes = family().writes;
  return {family_, region, writes, is_read_only_};
}

bool ArrayObject::is_contiguous() const {
  if (!region_) return true;
  std::int64_t expected = 1;
  for (int axis = region_->rank; axis-- > 0; expected *= region_->lengths[axis]) {
    if (region_->lengths[axis] != 1 && region_->strides[axis] != expected) return false;
  }
  return true;
}

void ArrayObject::become_view(const Origin& origin, const Region& region) {
  family_ = origin.family;
  region_ = region;
  is_read_only_ = origin.is_read_only || region.repeats();
  is_variable_ = true;
  Array view = std::exchange(array_, std::nullopt).value();
  if (family_->writes == origin.writes && family_->writer == 0) keep(std::move(view));
}

void ArrayObject::write(const std::vector<Subscript>& subscripts, const Operand& values,
                        const std::function<void()>& then) {
  if (is_read_only_) {
    throw nb::value_error(
        "the array is read-only: it is, say, a broadcast or another library's memory; write to a copy() of it");
  }
  family();
  const std::shared_ptr<Family> held = family_;
  Family& all = *held;
  all.await_writer();
  std::vector<Array> outdated;
  outdated.reserve(all.keepers.size());
  for (ArrayObject* view : all.keepers) outdated.push_back(std::exchange(view->array_, std::nullopt).value());
  all.keepers.clear();

  Array& whole = all.whole.value();
  const bool has_views = region_ || held.use_count() > 2;
  const void* before = whole.node().get();
  bool has_moved = false;
  const auto change = [&] {
    outdated.clear();
    if (has_views) {
      assign(whole, region_ ? *region_ : Region(whole.shape()), subscripts, values);
    } else {
      assign(whole, subscripts, values);
    }
    has_moved = whole.node().get() != before;
    if (then) then();
  };
  const auto end = [&](Family* family) {
    family->writer = 0;
    ++family->writes;
    // A write leaves the memory that another library holds.
    if (family->is_shared != nullptr && (has_moved || is_sole_reader(*family->whole))) *family->is_shared = false;
  };
  const std::unique_ptr<Family, decltype(end)> writing(&all, end);
  all.writer = PyThread_get_thread_ident();
  unlocked_unless(is_small_on_cpu(whole), change);
}

std::optional<Array> ArrayObject::share() {
  if (region_ && family_.use_count() == 1) {
    array();
    leave_family();
  }
  const auto can_share = [&] { return family_.use_count() <= 1 && (is_shared() || is_sole_reader(array())); };
  if (!can_share()) return std::nullopt;
  unlocked([held = array()] { eval(held); });
  // Another thread may have used the array meanwhile.
  if (!can_share()) return std::nullopt;
  is_shared_ = true;
  return as_borrowed(array());
}

bool ArrayObject::check_still_shared() {
  // No result keeps hold of memory that is shared, so every further reader is an export.
  is_shared_ = !is_sole_reader(array());
  return is_shared_;
}

}  // namespace isobit::python

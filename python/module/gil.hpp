#pragma once

#include <Python.h>
#include <unistd.h>

namespace isobit::python {

/// Runs a call into Python's C interface. At exit, Python ends a daemon thread that asks for the GIL by unwinding its
/// stack, which through our destructors would abort the process. Such a thread sleeps here instead.
template <class Call>
auto sleeping_at_exit(const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

/// Lets other Python threads run.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  ~Unlocked() {
    sleeping_at_exit([&] { PyEval_RestoreThread(state_); });
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  PyThreadState* state_;
};

/// For a callback from the library.
class Locked {
 public:
  Locked() : state_(sleeping_at_exit(PyGILState_Ensure)) {}
  ~Locked() { PyGILState_Release(state_); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  PyGILState_STATE state_;
};

/// Runs `work`, which must not touch Python's objects, while other threads run.
template <class Work>
auto unlocked(const Work& work) {
  const Unlocked scope;
  return work();
}

/// Giving up the GIL and taking it back would be a tenth of a small call.
template <class Work>
auto unlocked_unless(bool is_brief, const Work& work) {
  return is_brief ? work() : unlocked(work);
}

}  // namespace isobit::python

#pragma once

namespace isobit {

/// Lets a program stop long work, as Python does on Ctrl-C. Threads that work for the library call `check` about five
/// times a second. What it throws comes out of the call that was under way, and the library stays usable.
///
/// While a check is set, a GPU is kept within a fraction of a second of the host, so a call with more work than that
/// waits for it. Null removes the check.
void set_interrupt_check(void (*check)());

}  // namespace isobit

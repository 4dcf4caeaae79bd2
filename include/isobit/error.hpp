#pragma once

#include <stdexcept>

namespace isobit {

/// The base of every error the library reports. The library stays usable after any of them.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument has a value or an element type that the operation does not accept.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// Shapes do not fit together, or a shape is impossible.
class ShapeError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// An index or an axis is out of range.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// The host or a device has too little memory.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or its content is malformed.
class IoError : public Error {
 public:
  using Error::Error;
};

/// A device is missing, fails its known answers, or reports a fault.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace isobit

"""GPU computing with the same bits on every device, under NumPy's names.

Functions take our own arrays, and those of NumPy, PyTorch, CuPy and JAX without a copy. `isobit.torch` adds autograd.
Importing this package opens no device.
"""

from math import e, inf, nan, pi

from . import (
    _conversion,
    _core,
    _dtypes,
    _errors,
    _generated_functions,
    _indexing,
    _nvrtc,
    displays,
    doctor,
    gpu_code,
    image,
    linalg,
    nn,
    opengl,
    paths,
    random,
    video,
)
from ._array import Array
from ._checks import CheckResult, Comparison, DifferingElement, compare_bits, verify, verify_areas
from ._column_values import Column
from ._communicator import Communicator, local_device
from ._conversion import array, asarray, eval, from_dlpack, frombuffer
from ._csv import ColumnStats, CsvColumn, CsvOptions, CsvSchema, CsvStats, csv_schema, csv_stats, load_csv
from ._devices import Device, DeviceCounters, DeviceError, DeviceInfo, DeviceStatus, list_devices
from ._dtypes import (
    DType,
    bfloat16,
    bool,
    dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    promote_types,
    result_type,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._files import ArrayFile, array_str, digest, list_members, load, save
from ._generated_functions import *  # noqa: F403
from ._indexing import s_
from ._kernels import DevicePointer, ExactSums, Kernel, KernelOccupancy, KernelResources, Output, Texture
from ._mirrored import DeviceSpan, Mirrored, TransferCounts
from ._partials import Partial, merge, partial_dot, partial_moments, partial_sum, partial_vecdot
from ._profile import Profile, ProfileRow, ProfileSpan, profile_range
from ._queues import Event, PinnedMemory, another_queue, borrow_pitched, download, upload
from ._sensors import GpuProcess, GpuReading, GpuSensors
from ._sharded import Sharded, map_shards, shard
from ._standard import (
    FloatInfo,
    IntegerInfo,
    __array_namespace_info__,  # noqa: F401
    broadcast_shapes,
    can_cast,
    finfo,
    iinfo,
    imag,
    isdtype,
)
from ._tables import QueryResult, Table, TableColumn, check_sql, is_table_file, pack

__version__ = _core.version
__array_api_version__ = "2025.12"
newaxis = None

_core.set_hooks(
    dtypes=_dtypes.BY_NAME,
    convert_array=_conversion.convert_argument,
    convert_index=_indexing.convert_index,
    convert_values=_conversion.values_for,
    name_dtype=_conversion.name_of_dtype,
    device_error=DeviceError,
    not_an_array=_errors.NotAnArrayError,
    named=_errors.named,
)
for _folder in _nvrtc.wheel_folders():
    _core.add_nvrtc_folder(_folder)

__all__ = [
    "Array",
    "ArrayFile",
    "CheckResult",
    "Column",
    "ColumnStats",
    "Communicator",
    "Comparison",
    "CsvColumn",
    "CsvOptions",
    "CsvSchema",
    "CsvStats",
    "DType",
    "Device",
    "DeviceCounters",
    "DeviceError",
    "DeviceInfo",
    "DevicePointer",
    "DeviceSpan",
    "DeviceStatus",
    "DifferingElement",
    "Event",
    "ExactSums",
    "FloatInfo",
    "GpuProcess",
    "GpuReading",
    "GpuSensors",
    "IntegerInfo",
    "Kernel",
    "KernelOccupancy",
    "KernelResources",
    "Mirrored",
    "Output",
    "Partial",
    "PinnedMemory",
    "Profile",
    "ProfileRow",
    "ProfileSpan",
    "QueryResult",
    "Sharded",
    "Table",
    "TableColumn",
    "Texture",
    "TransferCounts",
    "another_queue",
    "array",
    "array_str",
    "asarray",
    "bfloat16",
    "bool",
    "borrow_pitched",
    "broadcast_shapes",
    "can_cast",
    "check_sql",
    "compare_bits",
    "csv_schema",
    "csv_stats",
    "digest",
    "displays",
    "doctor",
    "download",
    "dtype",
    "e",
    "eval",
    "finfo",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "frombuffer",
    "gpu_code",
    "iinfo",
    "imag",
    "image",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_table_file",
    "isdtype",
    "linalg",
    "list_devices",
    "list_members",
    "load",
    "load_csv",
    "local_device",
    "map_shards",
    "merge",
    "nan",
    "newaxis",
    "nn",
    "opengl",
    "pack",
    "partial_dot",
    "partial_moments",
    "partial_sum",
    "partial_vecdot",
    "paths",
    "pi",
    "profile_range",
    "promote_types",
    "random",
    "result_type",
    "s_",
    "save",
    "shard",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "upload",
    "verify",
    "verify_areas",
    "video",
]
__all__ += _generated_functions.__all__


def __getattr__(name: str) -> object:
    raise _errors.absent(__name__, name)

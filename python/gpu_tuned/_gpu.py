"""The caller's GPU, through a driver that is already loaded."""

from __future__ import annotations

import ctypes
import os
import uuid


def current_uuid() -> str | None:
    """That of the thread's context, or else of the first GPU. None until CUDA has started."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_LAZY | os.RTLD_NOLOAD)
        get_uuid = driver.cuDeviceGetUuid_v2
    except (OSError, AttributeError):
        return None
    device, found = ctypes.c_int(), ctypes.create_string_buffer(16)
    if driver.cuCtxGetDevice(ctypes.byref(device)) and driver.cuDeviceGet(ctypes.byref(device), 0):
        return None
    return None if get_uuid(found, device) else f"GPU-{uuid.UUID(bytes=found.raw)}"


def first_visible() -> str:
    """The GPU that CUDA will start on, or "any", which the daemon refuses if its GPUs differ."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0].strip()
    # The daemon counts GPUs in CUDA's default order, so an index in another order says nothing.
    counted_alike = os.environ.get("CUDA_DEVICE_ORDER", "FASTEST_FIRST") == "FASTEST_FIRST"
    known = first.startswith(("GPU-", "MIG-")) or (first.isdigit() and counted_alike)
    return first if known else "any"

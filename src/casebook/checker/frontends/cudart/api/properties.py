"""What the modelled card says of itself. A row has an attribute, its field, and its value."""

from typing import Any

from casebook.checker import card

_ROWS: list[tuple[str, str, Any]] = [
    ("MaxThreadsPerBlock", "maxThreadsPerBlock", card.MOST_THREADS),
    ("MaxBlockDimX MaxBlockDimY MaxBlockDimZ", "maxThreadsDim", card.LARGEST_BLOCK),
    ("MaxGridDimX MaxGridDimY MaxGridDimZ", "maxGridSize", card.LARGEST_GRID),
    ("", "totalGlobalMem", card.MEMORY_BYTES),
    ("MaxSharedMemoryPerBlock", "sharedMemPerBlock", card.USUAL_SHARED_BYTES),
    ("MaxSharedMemoryPerBlockOptin", "sharedMemPerBlockOptin", card.MOST_SHARED_BYTES),
    (
        "MaxSharedMemoryPerMultiprocessor",
        "sharedMemPerMultiprocessor",
        card.SHARED_BYTES_PER_MULTIPROCESSOR,
    ),
    ("ReservedSharedMemoryPerBlock", "reservedSharedMemPerBlock", card.RESERVED_SHARED_BYTES),
    ("TotalConstantMemory", "totalConstMem", card.MOST_CONSTANT_BYTES),
    ("ComputeCapabilityMajor", "major", card.COMPUTE_CAPABILITY[0]),
    ("ComputeCapabilityMinor", "minor", card.COMPUTE_CAPABILITY[1]),
    ("MultiProcessorCount", "multiProcessorCount", card.MULTIPROCESSORS),
    ("MaxThreadsPerMultiProcessor", "maxThreadsPerMultiProcessor", card.THREADS_PER_MULTIPROCESSOR),
    ("MaxBlocksPerMultiprocessor", "maxBlocksPerMultiProcessor", card.BLOCKS_PER_MULTIPROCESSOR),
    ("WarpSize", "warpSize", 32),
    ("MaxPitch", "memPitch", 2**31 - 1),
    ("MaxRegistersPerBlock", "regsPerBlock", 65536),
    ("MaxRegistersPerMultiprocessor", "regsPerMultiprocessor", 65536),
    ("ClockRate", "clockRate", 1980000),
    ("MemoryClockRate", "memoryClockRate", 2619000),
    ("GlobalMemoryBusWidth", "memoryBusWidth", 5120),
    ("L2CacheSize", "l2CacheSize", 52428800),
    ("MaxPersistingL2CacheSize", "persistingL2CacheMaxSize", 32768000),
    ("MaxAccessPolicyWindowSize", "accessPolicyMaxWindowSize", 134217728),
    ("TextureAlignment", "textureAlignment", 512),
    ("TexturePitchAlignment", "texturePitchAlignment", 32),
    ("SurfaceAlignment", "surfaceAlignment", 512),
    ("AsyncEngineCount", "asyncEngineCount", 3),
    ("SingleToDoublePrecisionPerfRatio", "singleToDoublePrecisionPerfRatio", 2),
    ("GpuOverlap", "deviceOverlap", 1),
    ("CanMapHostMemory", "canMapHostMemory", 1),
    ("ConcurrentKernels", "concurrentKernels", 1),
    ("EccEnabled", "ECCEnabled", 1),
    ("UnifiedAddressing", "unifiedAddressing", 1),
    ("StreamPrioritiesSupported", "streamPrioritiesSupported", 1),
    ("GlobalL1CacheSupported", "globalL1CacheSupported", 1),
    ("LocalL1CacheSupported", "localL1CacheSupported", 1),
    ("ManagedMemory", "managedMemory", 1),
    ("ConcurrentManagedAccess", "concurrentManagedAccess", 1),
    ("ComputePreemptionSupported", "computePreemptionSupported", 1),
    ("CanUseHostPointerForRegisteredMem", "canUseHostPointerForRegisteredMem", 1),
    ("CooperativeLaunch", "cooperativeLaunch", 1),
    ("HostRegisterSupported", "hostRegisterSupported", 1),
    ("MemoryPoolsSupported", "memoryPoolsSupported", 1),
]

# Any other is 0, which for a feature that the checker lacks means that the card lacks it too.
FIELDS = {field: value for _, field, value in _ROWS}
ATTRIBUTES = {
    f"cudaDevAttr{name}": each
    for names, _, value in _ROWS
    for name, each in zip(names.split(), value if " " in names else [value], strict=False)
}
# By cudaLimit, before a program sets them.
LIMITS = {0: 1024, 1: 8650752, 2: 8388608, 4: 2048, 5: 64, 6: 9830400, 7: card.MOST_SHARED_BYTES}

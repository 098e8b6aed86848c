"""Measure each part of a song in decibels. The loudest possible is 0."""

import math

import numpy as np
from numba import cuda

WARP = 32
FULL_SCALE = 32768.0  # no sample is further from zero than this


@cuda.jit
def measure(samples, energies):
    part, lane = cuda.blockIdx.x, cuda.threadIdx.x
    energy = np.int64(0)
    for at in range(lane, samples.shape[1], WARP):
        sample = np.int64(samples[part, at])
        energy += sample * sample
    for distance in (16, 8, 4, 2, 1):
        energy += cuda.shfl_down_sync(0xFFFFFFFF, energy, distance)
    if lane == 0:
        energies[part] = energy


@cuda.jit
def to_decibels(energies, length, levels):
    part = cuda.grid(1)
    if part < len(levels):
        power = energies[part] / length / FULL_SCALE**2
        levels[part] = 10 * math.log10(power + 1e-12)  # silence is -120


def main(samples):
    parts, length = samples.shape
    energies = cuda.device_array(parts, samples.dtype)
    levels = cuda.device_array(parts, np.float64)
    measure[parts, WARP](cuda.to_device(samples), energies)
    to_decibels[(parts + WARP - 1) // WARP, WARP](energies, length, levels)
    return {"out": levels.copy_to_host()}


if __name__ == "__main__":
    volumes = {"intro": 300, "verse": 1500, "chorus": 3600, "ending": 800}
    tone = np.sin(np.arange(512) * 0.3)
    samples = np.array([volume * tone for volume in volumes.values()]).astype(np.int32)
    for part, level in zip(volumes, main(samples)["out"], strict=True):
        print(f"{part}: {level:.1f} dB")

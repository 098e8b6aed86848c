"""For each school, count how many pupils got each mark in an exam."""

import numpy as np
from numba import cuda, int32

BLOCKS, THREADS = 2, 64
TOP_MARK = 100
COLUMNS = TOP_MARK + 1


@cuda.jit
def tabulate(marks, table):
    pupils_with = cuda.shared.array(COLUMNS, int32)
    thread = cuda.threadIdx.x
    schools, pupils = marks.shape
    for school in range(cuda.blockIdx.x, schools, cuda.gridDim.x):
        for mark in range(thread, TOP_MARK, THREADS):
            pupils_with[mark] = 0
        cuda.syncthreads()

        for pupil in range(thread, pupils, THREADS):
            cuda.atomic.add(pupils_with, marks[school, pupil], 1)
        cuda.syncthreads()

        for mark in range(thread, table.shape[1], THREADS):
            table[school, mark] = pupils_with[mark]
        cuda.syncthreads()


def main(marks):
    table = cuda.device_array((len(marks), COLUMNS), np.int32)
    tabulate[BLOCKS, THREADS](cuda.to_device(marks), table)
    return {"out": table.copy_to_host()}


if __name__ == "__main__":
    marks = 40 + np.arange(6 * 150, dtype=np.int32).reshape(6, 150) * 17 % 61
    table = main(marks)["out"]
    print("Pupils who sat the exam:", *[len(school) for school in marks])
    print("Pupils in the table:    ", *table.sum(axis=1))

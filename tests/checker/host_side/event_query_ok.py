from numba import cuda


@cuda.jit
def fill(a):
    a[cuda.grid(1)] = 1


s = cuda.stream()
mapped = cuda.mapped_array(32)
done = cuda.event()
fill[1, 32, s](mapped)
done.record(s)
while not done.query():
    pass
print(mapped[0])

// In place of CuPy's header where CuPy is not installed: the toolkit's complex numbers.
#pragma once
#include <cuda/std/complex>

using cuda::std::arg;
using cuda::std::complex;
using cuda::std::conj;
using cuda::std::imag;
using cuda::std::real;
namespace thrust {
using cuda::std::complex;
}

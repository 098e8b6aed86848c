"""Functions on integers and their bits, as PTX defines them.

numpy's shifts suit them: one by the width or more, or by a negative amount, moves every bit out.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_LOW = np.uint64(0xFFFFFFFF)


def _unsigned(value: Any) -> Any:
    return value.view(f"u{value.itemsize}")


def _count_ones(value: Any) -> Any:
    return value.dtype.type(np.bitwise_count(_unsigned(value)))


def _leading_zeros(value: Any) -> Any:
    smeared = _unsigned(value)
    for power in range((8 * value.itemsize).bit_length() - 1):
        smeared = smeared | smeared >> (1 << power)
    return value.dtype.type(np.bitwise_count(~smeared))


def _first_set(value: Any) -> Any:
    place = np.uint32(np.bitwise_count(_unsigned(value ^ (value - 1))))
    return place * (value != 0)


def _reversed_bits(value: Any) -> Any:
    bits, width = _unsigned(value), 8 * value.itemsize
    for power in range(width.bit_length() - 1):
        shift = 1 << power
        low = (2**width - 1) // (2**shift + 1)
        bits = bits >> shift & low | (bits & low) << shift
    return bits.view(value.dtype)


def _high_product(a: Any, b: Any) -> Any:
    """The upper half of a product."""
    is_signed = a.dtype.kind == "i"
    if a.itemsize < 8:
        wide = np.int64 if is_signed else np.uint64
        return a.dtype.type(np.multiply(a, b, dtype=wide) >> 8 * a.itemsize)
    x, y = _unsigned(a), _unsigned(b)
    x_low, x_high, y_low, y_high = x & _LOW, x >> 32, y & _LOW, y >> 32
    middle = x_high * y_low + (x_low * y_low >> 32)
    upper = x_high * y_high + (middle >> 32) + (x_low * y_high + (middle & _LOW) >> 32)
    return upper.view(a.dtype) - (a >> 63 & b) - (b >> 63 & a) if is_signed else upper


def _product_of_24_bits(shift: int) -> Callable[..., Any]:
    return lambda a, b: a.dtype.type(np.multiply(a << 8 >> 8, b << 8 >> 8, dtype=np.int64) >> shift)


def _over_zero(result: Any, divisor: Any) -> Any:
    """A GPU sets every bit of a quotient or a remainder by zero."""
    if np.count_nonzero(divisor) == divisor.size:
        return result
    return result | -result.dtype.type(divisor == 0)


def _quotient(x: Any, y: Any) -> Any:
    """Rounded towards zero, as in C."""
    return _over_zero(x // y if x.dtype.kind == "u" else (x - np.fmod(x, y)) // y, y)


def _saturating(function: Callable[..., Any]) -> Callable[..., Any]:
    def saturated(a: Any, b: Any) -> Any:
        return np.int32(np.clip(function(np.int64(a), np.int64(b)), -(2**31), 2**31 - 1))

    return saturated


def _carry(a: Any, b: Any, carried: Any) -> Any:
    """Whether a + b + carried is too large for an unsigned number of their width."""
    a, room = _unsigned(a), ~_unsigned(b)
    return (a > room) | (a == room) & carried


def _low_bits(count: Any) -> Any:
    return ~(~count.dtype.type(0) << count)


def _amount(given: Any, dtype: np.dtype) -> Any:
    """PTX allows 0 to 255. Of a larger one, a GPU takes the low byte only for a 32-bit field."""
    return dtype.type(np.minimum(_unsigned(given), 0xFF) if dtype.itemsize == 8 else given & 0xFF)


def _field(value: Any, start: Any, length: Any) -> Any:
    """A signed field is extended by its top bit."""
    shifted = value >> _amount(start, value.dtype)
    length = _amount(length, value.dtype)
    if value.dtype.kind == "u":
        return shifted & _low_bits(length)
    spare = np.maximum(8 * value.itemsize - length, 0)
    return shifted << spare >> spare


def _with_field(field: Any, base: Any, start: Any, length: Any) -> Any:
    start = _amount(start, base.dtype)
    mask = _low_bits(_amount(length, base.dtype)) << start
    return base & ~mask | field << start & mask


def _top_bit(value: Any) -> Any:
    """The place of the highest bit that is not the sign, or -1."""
    last = 8 * value.itemsize - 1
    if value.dtype.kind == "i":
        value = value ^ value >> last
    return last - np.int32(_leading_zeros(value))


def _nth_set(mask: Any, base: Any, offset: Any) -> Any:
    """From bit `base`, upwards or downwards as the offset's sign says. -1 if there is none."""
    found = seen = np.int32(0)
    step, wanted = np.sign(offset), np.maximum(np.abs(offset), 1)
    for distance in range(32):
        place = base + distance * step
        is_set = _unsigned(mask) >> _unsigned(place) & 1 != 0
        seen = seen + is_set
        found = found + (place + 1) * (is_set & (seen == wanted))
    return found - 1


def _joined(low: Any, high: Any) -> Any:
    return np.uint64(_unsigned(high)) << 32 | _unsigned(low)


def _permuted(low: Any, high: Any, selector: Any) -> Any:
    """Each 4 bits of the selector pick one of the 8 bytes, or with their top bit, its sign."""
    source, result = _joined(low, high), np.int32(0)
    for place in range(4):
        choice = _unsigned(selector) >> 4 * place
        byte: Any = np.int32(source >> (choice & 7) * 8) & 0xFF
        if (spread := choice & 8 != 0).any():
            byte = np.where(spread, (byte >> 7) * 0xFF, byte)[()]
        result = result | byte << 8 * place
    return result


def _looked_up(a: Any, b: Any, c: Any, table: Any) -> Any:
    """Any function of three bits, by its truth table."""

    def of_last_two(rows: int) -> Any:
        low, high = ((c & ~c, ~c, c, c | ~c)[pair] for pair in (rows & 3, rows >> 2))
        return low ^ (low ^ high) & b

    low, high = of_last_two(int(table) & 15), of_last_two(int(table) >> 4 & 15)
    return low ^ (low ^ high) & a


def _part(word: Any, place: int, width: int) -> Any:
    """A byte or a half of a 32-bit word, extended as the word's type says."""
    return np.int32(word << 32 - width * (place + 1) >> 32 - width)


def _dot(width: int, first: int) -> Callable[..., Any]:
    """Of one word's bytes or halves, with another's bytes from the `first` on."""
    places = range(32 // width)
    return lambda a, b, c: sum((_part(a, n, width) * _part(b, first + n, 8) for n in places), c)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "popc": _count_ones,
    "clz": _leading_zeros,
    "ffs": _first_set,
    "brev": _reversed_bits,
    "high_product": _high_product,
    "low_product": operator.mul,  # of a longer multiplication, so it is meant to wrap
    "mul24_lo": _product_of_24_bits(0),
    "mul24_hi": _product_of_24_bits(16),
    "truncdiv": _quotient,
    "truncmod": lambda x, y: _over_zero(np.fmod(x, y), y),
    "add_saturated": _saturating(operator.add),
    "sub_saturated": _saturating(operator.sub),
    "add_carried": lambda a, b, carried: a + b + carried,
    "carry": _carry,
    "distance": lambda a, b: np.maximum(a, b) - np.minimum(a, b),
    "bfe": _field,
    "bfi": _with_field,
    "bfind": _top_bit,
    "bmsk": lambda start, length: _low_bits(length) << start,
    "fns": _nth_set,
    "prmt": _permuted,
    "lop3": _looked_up,
    "shf_l": lambda low, high, amount: high << amount | low >> 32 - amount,
    "shf_r": lambda low, high, amount: high << 32 - amount | low >> amount,
    "dp4a": _dot(8, 0),
    "dp2a_lo": _dot(16, 0),
    "dp2a_hi": _dot(16, 2),
}

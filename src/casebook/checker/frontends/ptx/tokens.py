"""PTX's words, numbers and punctuation."""

import re

from casebook.checker.frontends.ptx.faults import Unreadable
from casebook.checker.frontends.ptx.syntax import Bits

_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_TOKEN = re.compile(
    rf"""(?:\s++|{_COMMENT})*+(
        \.(?:loc|file|version|target|address_size)[ \t][^\n]*+  # these end with their line
      | "[^"\n]*+"
      | \d++\.\d*+(?:[eE][-+]?\d+)?
      | \.\w++(?:::\w++)*+
      | [\w$%]++(?:\.\w++|::\w++)*+
      | .|\Z
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_BRACE = re.compile(rf'[{{}}]|"[^"\n]*+"|{_COMMENT}', re.DOTALL)
_INTEGER = re.compile(r"(0[xX][\da-fA-F]{1,16}|0[bB][01]{1,64}|0[0-7]{0,22}|[1-9]\d{0,19})U?")
_BITS = re.compile(r"0[fF][\da-fA-F]{8}|0[dD][\da-fA-F]{16}")
_DECIMAL = re.compile(r"\d+\.\d*(?:[eE][-+]?\d+)?")


class Tokens:
    """A cursor. `next` is the token that is yet to be taken, and is empty at the end."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text, self._counted, self._line = text, 0, 1
        self.go_to(start)

    def go_to(self, position: int) -> None:
        found = _TOKEN.match(self._text, position)
        assert found
        self.next, (self.position, self._end) = found[1], found.span(1)

    @property
    def line(self) -> int:
        if self.position >= self._counted:
            self._line += self._text.count("\n", self._counted, self.position)
        else:
            self._line -= self._text.count("\n", self.position, self._counted)
        self._counted = self.position
        return self._line

    def take(self) -> str:
        if not (token := self.next):
            raise self.unexpected()
        self.go_to(self._end)
        return token

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected()

    def unexpected(self) -> Unreadable:
        what = f"unexpected {self.next[:40]!r}" if self.next else "an unexpected end"
        return Unreadable(f"{what} on line {self.line}")

    @property
    def at_name(self) -> bool:
        return self.next[:1].isalpha() or self.next[:1] in ("_", "$", "%")

    def name(self) -> str:
        if not self.at_name:
            raise self.unexpected()
        return self.take()

    def number(self) -> int | float | Bits:
        sign = -1 if self.accept("-") else 1
        token = self.next
        if found := _INTEGER.fullmatch(token):
            digits = found[1]
            number: int | float | Bits = sign * int(digits, 8 * (digits.isdigit() and digits < "1"))
        elif _BITS.fullmatch(token):
            size = (len(token) - 2) // 2
            number = Bits(int(token[2:], 16) ^ (sign < 0) << 8 * size - 1, size)
        elif _DECIMAL.fullmatch(token):
            number = sign * float(token)
        else:
            raise self.unexpected()
        self.take()
        return number

    def integer(self) -> int:
        if not isinstance(number := self.number(), int):
            raise self.unexpected()
        return number

    def offset(self) -> int:
        """Whatever is added to a name, as in `+8` and `+-4`."""
        total = 0
        while self.accept("+") or self.next == "-":
            total += self.integer()
        return total

    def skip_statement(self) -> None:
        while self.take() != ";":
            pass

    def skip_braces(self) -> None:
        """Quickly, since a library has thousands of kernels that a run never launches."""
        depth = 0
        if self.next == "{":
            for found in _BRACE.finditer(self._text, self.position):
                depth += (found[0] == "{") - (found[0] == "}")
                if not depth:
                    return self.go_to(found.end())
        raise self.unexpected()

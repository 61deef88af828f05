"""Makes up conditions on the variables of filters.cu, at its line `ready`."""

import random

_INTEGERS = ["i", "n", "u", "l", "s", "c", "p.id", "q->id", "tile[i % 32]", "threadIdx.x", "bias", "7", "3u", "-5L"]
_REALS = ["f", "d", "(float)h", "p.weights[1]", "in[63 - i]", "kScale[i & 3]", "scaler.factor", "2.5f", "0.125"]
_INTEGER_CASTS = ["int", "unsigned", "long", "unsigned long", "short", "unsigned char"]


def generated_conditions(seed, count):
    """They stay clear of what C++ leaves undefined, apart from integers that wrap around."""
    generator = _Generator(random.Random(seed))
    return [generator.truth(2) for _ in range(count)]


class _Generator:
    """Each method returns an expression of one kind, nested at most `depth` deep."""

    def __init__(self, source):
        self._pick = source.choice

    def truth(self, depth):
        comparison = self._pick(["<", "<=", ">", ">=", "==", "!="])
        forms = [
            lambda: f"{self.integer(depth)} {comparison} {self.integer(depth)}",
            lambda: f"{self.real(depth)} {comparison} {self.integer(0)}",
            lambda: f"{self.real(depth)} {comparison} {self.real(depth)}",
            lambda: f"{self._pick(['isnan', 'isinf', 'isfinite'])}({self.real(depth)})",
        ]
        if depth:
            forms.append(lambda: f"({self.truth(depth - 1)}) {self._pick(['&&', '||'])} !({self.truth(depth - 1)})")
        return self._pick(forms)()

    def integer(self, depth):
        if not depth:
            return self._pick(_INTEGERS)
        left, right = self.integer(depth - 1), self.integer(depth - 1)
        forms = [
            f"({left} {self._pick('+-*&|^')} {right})",
            f"({left} {self._pick('/%')} {self._pick(['3', '-4', '5u', '(c + 1)'])})",
            f"((unsigned){left} >> {self._pick([1, 5])})",  # cuda-gdb 13.0 rounds a negative number the wrong way.
            f"(({self._pick(_INTEGER_CASTS)}){left})",
            f"({self._pick('-~')} {left})",
            f"abs({left})",
            f"(colour == GREEN ? (long){left} : (long){right})",
        ]
        return self._pick(forms)

    def real(self, depth):
        if not depth:
            return self._pick(_REALS)
        left = self.real(depth - 1)
        right = self._pick([self.real(depth - 1), self.integer(0)])
        return self._pick(
            [f"({left} {self._pick('+-*/')} {right})", f"abs({left})", f"((float){right})", f"(- {left})"]
        )

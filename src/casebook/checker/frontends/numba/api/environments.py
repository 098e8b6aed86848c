"""What numba's compiler knows of the program, for each check."""

import weakref

from casebook.checker.frontends.numba.compiler.host import Environment
from casebook.checker.frontends.python.ambient import session
from casebook.checker.runtime.session import Session

_environments: weakref.WeakKeyDictionary[Session, Environment] = weakref.WeakKeyDictionary()


def environment() -> Environment:
    if session() not in _environments:
        _environments[session()] = Environment()
    return _environments[session()]

"""One thread compiles at a time. A forked child starts with the lock free, whoever held it in the parent."""

import os
import threading

compiling = threading.RLock()  # it is replaced, so read it as `locking.compiling`


def _renew() -> None:
    global compiling
    compiling = threading.RLock()


os.register_at_fork(after_in_child=_renew)

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from elicitlab.memo import Memo, cached


@pytest.mark.parametrize("get", [lambda it: it.value, lambda it: it.once(type(it).compute)])
def test_threads_that_compute_a_value_at_the_same_time_get_the_same_one(get):
    both_began = Barrier(2, timeout=30)

    class Shared(Memo):
        def compute(self):
            both_began.wait()
            return object()

        @cached
        def value(self):
            return self.compute()

    shared = Shared()
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(get, [shared, shared])
    assert one is other is get(shared)

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from elicitlab.memo import Memo


def test_threads_that_compute_a_value_at_the_same_time_get_the_same_one():
    both_began = Barrier(2, timeout=30)

    class Shared(Memo):
        def compute(self):
            both_began.wait()
            return object()

    shared = Shared()
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(shared.once, [Shared.compute] * 2)
    assert one is other is shared.once(Shared.compute)

import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from annotator.models import DMBRM
from annotator.models.papers import dmbrm
from annotator.models.solvers import lda
from annotator.utils.memo import Memo
from annotator.utils.parallel import interruptible, matmul, threads
from annotator.utils.stopping import Stopped, checkpoint, stoppable


def test_a_product_in_blocks_is_the_product():
    a, b = np.random.default_rng(0).random((2, 1000, 700), np.float32)
    np.testing.assert_allclose(matmul(a, b.T), a @ b.T, rtol=1e-5)


def test_training_keeps_blas_to_one_thread_and_restores_the_callers_count(monkeypatch):
    def counts():
        pools = (pool for pool in threadpool_info() if "opencv" not in pool["filepath"])
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    def watch(module, name):
        function = getattr(module, name)

        def watched(*arguments):
            if name not in seen:
                seen[name] = counts()
            return function(*arguments)

        monkeypatch.setattr(module, name, watched)

    seen, random = {}, np.random.default_rng(0)
    watch(lda, "_infer")
    watch(dmbrm, "log_term_probabilities")
    with threadpool_limits(2, "blas"):
        DMBRM(topics=3).fit(random.poisson(1, (20, 8)), random.random((20, 3)) < 0.5)
        assert seen == {"_infer": {1}, "log_term_probabilities": {1}}
        assert counts() == {2}


def test_a_stop_reaches_the_threads():
    request, ended = threading.Event(), threading.Event()

    def endless(_):
        request.set()
        try:
            while True:
                checkpoint()
        finally:
            ended.set()

    with pytest.raises(Stopped), stoppable(request):
        list(threads(endless, range(100)))
    assert ended.wait(60)


def test_a_stop_waits_neither_for_work_without_checkpoints_nor_for_its_result():
    request, begun, release, memo = threading.Event(), threading.Event(), threading.Event(), Memo()

    def download():
        begun.set()
        request.set()
        return release.wait()

    with stoppable(request):
        with pytest.raises(Stopped):
            interruptible(lambda: memo.remember("model", download))
        assert begun.is_set()
        with pytest.raises(Stopped):
            memo.remember("model", pytest.fail)
    release.set()
    assert memo.remember("model", pytest.fail) is True

"""A training job of several ranks, made of the scenarios' producers."""


def start_job(produce, count, name="llama"):
    """They start out of order, and have each done some steps."""
    ranks = {rank: produce(TELEM_JOB=name, RANK=rank) for rank in reversed(range(count))}
    for rank, record in ranks.items():
        record("counter", "tokens", 10 ** rank)("timer", "allreduce", 1000, times=5)
    return [ranks[rank] for rank in range(count)]


def hang(job, odd):
    for rank, record in enumerate(job):
        record("timer", "load_batch", 1000)
        record("begin", "step")("begin", "load_batch" if rank == odd else "allreduce")

"""Run every benchmark, or those named on the command line, and print a Markdown table."""

import sys

from threadpoolctl import threadpool_info

from benchmarks import embeddings, hashing, reading, startup, statistics

BENCHMARKS = [
    hashing.random_codes,
    hashing.other_shapes,
    hashing.learned_codes,
    hashing.ten_million,
    embeddings.reid,
    embeddings.image_text,
    embeddings.many_relevant,
    embeddings.memory_mapped,
    embeddings.reranking,
    startup.startup,
    reading.label_list,
    statistics.calibration,
    statistics.comparison_memory,
]


def blas_threads():
    return min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=0)


if __name__ == "__main__":
    by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"Unknown benchmark {unknown.pop()!r}. Choose from: {', '.join(by_name)}.")
    at_first = blas_threads()
    print("| Work | Measured | Target |\n|---|---|---|")
    for name in sys.argv[1:] or by_name:
        for row in by_name[name]():
            assert blas_threads() == at_first, "A peer was timed with fewer threads than it began with."
            print(
                f"| {row.work} | {row.measured} | {row.target}{'' if row.met else ' (missed)'} |", flush=True
            )

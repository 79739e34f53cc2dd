"""Run every benchmark, or those named on the command line, and print a Markdown table."""

import sys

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

if __name__ == "__main__":
    by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"Unknown benchmark {unknown.pop()!r}. Choose from: {', '.join(by_name)}.")
    print("| Work | Measured | Target |\n|---|---|---|")
    for name in sys.argv[1:] or by_name:
        for row in by_name[name]():
            print(
                f"| {row.work} | {row.measured} | {row.target}{'' if row.met else ' (missed)'} |", flush=True
            )

"""How soon a harmful trial is stopped, and how often a harmless one: `PYTHONPATH=tests python -m benchmarks.trials`."""

from statistics import median

from support.simulated_trials import stopped_at

RUNS = 1000


def main():
    print("share  a day  good  with it  stopped  median rated threads with it")
    for share, threads_a_day in ((50, 20), (5, 100)):
        for good, good_with_it in ((0.8, 0.6), (0.8, 0.7), (0.8, 0.8), (0.5, 0.5)):
            trial = {"share": share, "threads_a_day": threads_a_day, "good": good, "good_with_it": good_with_it}
            if good_with_it < good:
                trial["within"] = 300
            stops = [at for seed in range(RUNS) if (at := stopped_at(seed, days=365, **trial)) is not None]
            at = median(stops) if stops else "-"
            print(f"{share:4}%  {threads_a_day:5}  {good:4.0%}  {good_with_it:7.0%}  {len(stops) / RUNS:7.1%}  {at}")


if __name__ == "__main__":
    main()

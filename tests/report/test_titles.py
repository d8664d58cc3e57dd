"""Whatever the results, a chart's title agrees with its own rows."""

import dataclasses
from functools import cache

from hypothesis import given
from hypothesis import strategies as st

from cropaudit.report import loss_charts
from cropaudit.report.chart import grouped
from cropaudit.report.scored_run import Run

STANDINGS = st.sampled_from(["biased", "equivalent", "inconclusive"])


finding_in = cache(lambda folder: Run(folder).findings[0])


def simulated(result, random, verdicts):
    first, second = random.sample(range(101), 2)
    gap, reach = (second - first) / 100, random.uniform(0.01, 0.3)
    return dataclasses.replace(
        result,
        estimate=dataclasses.replace(result.estimate, value=gap),
        **dict.fromkeys(("ci", "ci90"), (max(gap - reach, -1), min(gap + reach, 1))),
        **dict.fromkeys(("a_total", "b_total"), 100),
        a_count=first,
        a_rate=first / 100,
        b_count=second,
        b_rate=second / 100,
        verdict=random.choice(verdicts),
    )


@given(st.randoms(use_true_random=True), st.lists(STANDINGS, min_size=1, max_size=12))
def test_a_title_agrees_with_the_rows(standard, random, verdicts):
    finding = finding_in(standard)
    results = tuple(simulated(each, random, verdicts) for each in finding.results)
    made = dataclasses.replace(finding, results=results)
    lead = random.choice([each for each in made.of("lost") if each.whole])
    for chart in (*loss_charts.by_scene(made, lead, str), *loss_charts.ladder(made, lead, str)):
        rows = [
            pair
            for block in grouped(chart.marks, "block").values()
            for pair in zip(block[::2], block[1::2], strict=True)
        ]
        clear = [sorted(row, key=lambda mark: -mark.value) for row in rows if "beyond chance" in row[0].note]
        assert ("more often than" in chart.title) == bool(clear)
        if clear:
            told = [
                f"{worse.series} faces more often than {better.series} faces".lower()
                for worse, better in clear
            ]
            assert any(each in chart.title for each in told)
            opposed = {worse.series for worse, _ in clear} >= {"Lighter", "Darker"}
            assert not opposed or "the other way" in chart.title
        if "about equally" in chart.title:
            assert all("within the margin" in row[0].note for row in rows)

"""A small table to try things on: 2,000 made-up journeys to work.

Each row was drawn from this story, so the true network is known:

- `season` sets the `weather`: rain is commonest in autumn, and snow falls almost only in winter.
- `distance_km`, a measurement, and the weather decide the `transport`: few cycle far, or in snow.
- `traffic` is heavier on a `weekday` and in bad weather.
- Heavy traffic makes the journey `late`, unless the transport is a bicycle. Buses are late most often.
- Being late raises `stress`, and stress leads to `coffee`.
"""

from pathlib import Path

EXAMPLE_EDGES = (
    ("season", "weather"),
    ("weather", "transport"),
    ("distance_km", "transport"),
    ("weather", "traffic"),
    ("weekday", "traffic"),
    ("transport", "late"),
    ("traffic", "late"),
    ("late", "stress"),
    ("stress", "coffee"),
)


def example_path() -> Path:
    """The CSV file of the example."""
    return Path(__file__).with_name("commute.csv")

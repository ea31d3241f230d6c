"""Hypothesis profiles: `quick` by default, and `--hypothesis-profile=long` to run by hand."""

from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=1_000, derandomize=False, print_blob=True
)
settings.load_profile("quick")

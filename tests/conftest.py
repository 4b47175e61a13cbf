from hypothesis import HealthCheck, settings

# The same examples on every run, and no clock: a first call may have to compile.
settings.register_profile("fastk2", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("fastk2")

"""The work behind `ssmlib enhance`, `ssmlib score` and `ssmlib methods`."""

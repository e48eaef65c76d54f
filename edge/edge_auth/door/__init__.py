"""The door service. `machine` decides without I/O; `service` connects it to everything else."""

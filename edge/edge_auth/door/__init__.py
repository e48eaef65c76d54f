"""The door service. `machine` holds its states without I/O; `service` connects it to everything else."""

"""Which column of a stream or a file is the ECG. Users count channels from 1; columns count from 0."""

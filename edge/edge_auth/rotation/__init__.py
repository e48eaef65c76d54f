"""The device's side of key rotation, and the files that carry it: the export, and the update made from it."""

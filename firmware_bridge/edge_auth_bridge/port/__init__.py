"""A live sensor on a serial port."""

from edge_auth_bridge.port.sensor import Description, Sensor, open_sensor

__all__ = ["Description", "Sensor", "open_sensor"]

"""Links to other systems: an MQTT broker, an access panel."""

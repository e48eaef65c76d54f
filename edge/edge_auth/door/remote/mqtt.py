"""Tell an MQTT broker what the door does. The door never waits for it, and nothing is saved up while it is away."""

from collections import deque

from edge_auth.door.config.tables import DoorConfig, MqttTable
from edge_auth.door.errors import DeviceError
from edge_auth.door.messages import Note, Part, RemoteCommand, Status
from edge_auth.door.remote import home_assistant
from edge_auth.door.remote.home_assistant import topic
from edge_auth.door.threads import Adapter, Post
from edge_auth_bridge.errors import needs_extra

with needs_extra("door"):
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
    from paho.mqtt.reasoncodes import ReasonCode
    from paho.mqtt.subscribeoptions import SubscribeOptions

KEEPALIVE_S = 15
LOOP_S = 0.2
MAX_WAITING_EVENTS = 100


class MqttLink(Adapter):
    retry_s = 3.0

    def __init__(self, config: DoorConfig, table: MqttTable, post: Post) -> None:
        super().__init__(Part.MQTT, post)
        self._table = table
        self._discovery = home_assistant.discovery(config, table)
        self._news: deque[Status | Note] = deque(maxlen=MAX_WAITING_EVENTS)
        self._status = Status(released=None, is_open=None, alarm=False, sensor_ok=None)
        self._published: dict[str, str] = {}

    def tell(self, news: Status | Note) -> None:
        if isinstance(news, Status):
            self._status = news
        self._news.append(news)

    def serve(self) -> None:
        client = self._client()
        port = self._table.port or (8883 if self._table.tls else 1883)
        try:
            # A clean start: no command that was sent while the door was away is delivered now.
            client.connect(self._table.host, port, KEEPALIVE_S, clean_start=True)
            while not self.stopping.is_set():
                if client.loop(LOOP_S):
                    raise ConnectionError("the connection was lost")
                if client.is_connected():
                    self._publish_news(client)
            self._publish_news(client)
            self._retain(client, "availability", "offline")
            client.disconnect()
        except OSError as error:
            raise DeviceError(
                f"No link to {self._table.host}:{port} ({error}). Check the broker, and host, port, tls and ca_file."
            ) from error
        finally:
            if connection := client.socket():
                connection.close()

    def _client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        if self._table.tls:
            client.tls_set(self._table.ca_file)
        client.username_pw_set(self._table.username, self._table.password)
        client.will_set(topic(self._table, "availability"), "offline", retain=True)
        client.on_connect = lambda client, _userdata, _flags, reason, _properties: self._on_connect(client, reason)
        client.on_message = lambda _client, _userdata, message: self._on_command(message)
        return client

    def _on_connect(self, client: Client, reason: ReasonCode) -> None:
        if reason.is_failure:
            raise DeviceError(f"The broker refused the connection ({reason}). Check username and password.")
        if self._table.remote_unlock:
            # Under MQTT 3, a command that is retained while the door listens arrives without its retain flag.
            options = SubscribeOptions(retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
            client.subscribe(topic(self._table, "command"), options=options)
        for config_topic, payload in self._discovery.items():
            client.publish(config_topic, payload, retain=True)
        # Events from while the broker was away would look as if they happened now; the log has them.
        self._news.clear()
        self._published.clear()
        self._publish_status(client, self._status)
        self._retain(client, "availability", "online")
        self.connected()

    def _on_command(self, message: MQTTMessage) -> None:
        if not message.retain and message.payload in (home_assistant.UNLOCK, home_assistant.LOCK):
            self.post(RemoteCommand(unlock=message.payload == home_assistant.UNLOCK))

    def _publish_news(self, client: Client) -> None:
        while self._news and not client.want_write():
            news = self._news.popleft()
            if isinstance(news, Status):
                self._publish_status(client, news)
            else:
                client.publish(topic(self._table, "event"), home_assistant.event_payload(news))
        if not self._news:
            self._publish_status(client, self._status)

    def _publish_status(self, client: Client, status: Status) -> None:
        for leaf, payload in home_assistant.states(status).items():
            self._retain(client, leaf, payload)

    def _retain(self, client: Client, leaf: str, payload: str) -> None:
        if self._published.get(leaf) != payload:
            self._published[leaf] = payload
            client.publish(topic(self._table, leaf), payload, retain=True)

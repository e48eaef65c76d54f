"""Tell an MQTT broker what the door does. The door never waits for it, and nothing is saved up while it is away.

A command carries no time, and a broker that was frozen delivers old ones as if they were new. So with remote unlock the
door keeps asking the broker for a sign of life, by subscribing again, which needs no further permission. A command is
taken to be as old as the last question that was answered. A broker that does not answer is hung up on, and after such
trouble commands stay void for a moment, while the broker works off what it had queued.
"""

import math
import time
from collections import deque

from edge_auth.door.config.tables import DoorConfig, MqttTable
from edge_auth.door.messages import Note, Part, RemoteCommand, Status
from edge_auth.door.remote import home_assistant
from edge_auth.door.remote.home_assistant import topic
from edge_auth.door.threads import STALL_S, Adapter, Post
from edge_auth.errors import DeviceError
from edge_auth.status import Status as SiteStatus
from edge_auth_bridge.errors import needs_extra

with needs_extra("door"):
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
    from paho.mqtt.reasoncodes import ReasonCode
    from paho.mqtt.subscribeoptions import SubscribeOptions

KEEPALIVE_S = 15
LOOP_S = 0.2
MAX_WAITING_EVENTS = 100
ASK_EVERY_S = 1.0
SETTLING_S = 3.0


class MqttLink(Adapter):
    """Publishes the door's states and events, and passes on commands where the owner allows them."""

    retry_s = 3.0

    def __init__(self, config: DoorConfig, table: MqttTable, post: Post) -> None:
        super().__init__(Part.MQTT, post)
        self._table = table
        self._discovery = home_assistant.discovery(config, table)
        self._news: deque[Status | Note] = deque(maxlen=MAX_WAITING_EVENTS)
        self._status = Status(released=None, is_open=None, alarm=False, sensor_ok=None)
        self._site: SiteStatus | None = None
        self._published: dict[str, str] = {}
        self._connections = 0
        self._asked_s: float | None = None  # of the question that is not answered yet
        self._answered_s = -math.inf  # when the last answered one was asked
        self._void_until_s = -math.inf

    def tell(self, news: Status | SiteStatus | Note) -> None:
        """From any thread; it never waits."""
        if isinstance(news, SiteStatus):
            self._site = news
            return
        if isinstance(news, Status):
            self._status = news
        self._news.append(news)

    def serve(self) -> None:
        client = self._client()
        port = self._table.port or (8883 if self._table.tls else 1883)
        self._connections += 1
        self._asked_s, self._answered_s = time.monotonic(), -math.inf
        try:
            # A clean start: no command that was sent while the door was away is delivered now.
            client.connect(self._table.host, port, KEEPALIVE_S, clean_start=True)
            while not self.stopping.is_set():
                if client.loop(LOOP_S):
                    raise ConnectionError("the connection was lost")
                if client.is_connected():
                    self._publish_news(client)
                    self._check_broker(client)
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
        client.on_subscribe = lambda *_: self._on_answer()
        return client

    def _on_connect(self, client: Client, reason: ReasonCode) -> None:
        if reason.is_failure:
            raise DeviceError(f"The broker refused the connection ({reason}). Check username and password.")
        if self._connections > 1 or self._waited_s() > STALL_S:
            self._void_until_s = time.monotonic() + SETTLING_S
        if self._table.remote_unlock:
            self._subscribe(client)
        for config_topic, payload in self._discovery.items():
            client.publish(config_topic, payload, retain=True)
        # Events from while the broker was away would look as if they happened now; the log has them.
        self._news.clear()
        self._published.clear()
        self._publish_status(client, self._status)
        self._retain(client, "availability", "online")
        self.connected()

    def _subscribe(self, client: Client) -> None:
        self._asked_s = time.monotonic()
        # Under MQTT 3, a command that is retained while the door listens arrives without its retain flag.
        options = SubscribeOptions(retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        client.subscribe(topic(self._table, "command"), options=options)

    def _check_broker(self, client: Client) -> None:
        if not self._table.remote_unlock:
            return
        if self._waited_s() > STALL_S:
            raise TimeoutError("the broker does not answer")
        if self._asked_s is None and time.monotonic() - self._answered_s >= ASK_EVERY_S:
            self._subscribe(client)

    def _waited_s(self) -> float:
        return 0.0 if self._asked_s is None else time.monotonic() - self._asked_s

    def _on_answer(self) -> None:
        if self._asked_s is not None and self._waited_s() <= STALL_S:
            self._answered_s, self._asked_s = self._asked_s, None

    def _on_command(self, message: MQTTMessage) -> None:
        if not message.retain and message.payload in (home_assistant.UNLOCK, home_assistant.LOCK):
            at_s = self._answered_s if time.monotonic() >= self._void_until_s else -math.inf
            self.post(RemoteCommand(unlock=message.payload == home_assistant.UNLOCK, at_s=at_s))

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
        for leaf, payload in home_assistant.states(status, self._site).items():
            self._retain(client, leaf, payload)

    def _retain(self, client: Client, leaf: str, payload: str) -> None:
        if self._published.get(leaf) != payload:
            self._published[leaf] = payload
            client.publish(topic(self._table, leaf), payload, retain=True)

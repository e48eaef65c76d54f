"""`EdgeAuth`: every action and query on a device's store, each logged with its actor.

The commands, the admin page and the door only display what it returns. Much is imported only where it is used, so that
`list` and `delete` start without NumPy, and `verify` with no more than it needs.
"""

from edge_auth.api.doors import Doors
from edge_auth.api.keys import Keys
from edge_auth.api.log import Log
from edge_auth.api.members import Members
from edge_auth.api.recognition import Recognition
from edge_auth.api.rules import SiteRules


class EdgeAuth(Recognition, Members, SiteRules, Doors, Log, Keys):
    """One device's store. Each call opens it afresh, so an instance can be kept, and shared between threads.

    `store` is its folder, by default the one that the commands use. The log names `actor` for all that this instance
    does; by default that is the login name, or under sudo the name of whoever typed it. `clock` takes the place of
    the clock settings of the door that last ran on the store.
    """

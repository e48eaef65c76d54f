"""For membership systems and monitoring. Send a token as `Authorization: Bearer TOKEN`; a viewer's can only GET.

Dates are local and in ISO order, such as `2027-03-31` or `2027-03-31 18:00`. An error is an object whose `error` names
the cause and the next step.
"""

from edge_auth.web.rest import doors, members, rules

ROUTERS = [members.router, doors.router, rules.router]

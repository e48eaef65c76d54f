"""The pages, one module for each part of the menu."""

from edge_auth.web.pages import accounts, health, importing, log, members, overview, rules, sensor, sign_in, visitors

ROUTERS = [
    module.router for module in (sign_in, overview, members, sensor, importing, visitors, rules, log, health, accounts)
]

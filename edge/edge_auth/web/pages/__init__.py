"""The pages, one module for each part of the menu."""

from edge_auth.web.pages import sign_in

ROUTERS = [sign_in.router]

"""The admin page and its HTTP API. They call `EdgeAuth`, and hold no rule of their own."""

"""An offline scan for credentials in text. `abhi.secrets.scan` is the interface."""

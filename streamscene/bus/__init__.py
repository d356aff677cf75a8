"""The message bus: wire format, SQLite journal, and ZeroMQ publish-subscribe with replay."""

"""The running daemon: its queue, workers, heartbeat, schedule and notifier."""

"""The training columns, behind a few products."""

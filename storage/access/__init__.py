"""Who may do what: tokens, logins, idempotency keys and approved tools."""

"""The subcommands of `system-one`. Each imports torch only when it runs."""

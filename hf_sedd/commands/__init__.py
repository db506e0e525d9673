"""The subcommands of `hf-sedd`. Each imports torch only when it runs."""

"""Publish an artifact to the Hub. The same as `hub-audit publish`: python scripts/push_to_hub.py DIR REPO"""

import sys

from hub_audit.cli import app

if __name__ == "__main__":
    app(["publish", *sys.argv[1:]], prog_name="hub-audit")

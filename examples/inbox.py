"""From a DataFrame of tickets to a calibrated, published artifact: python examples/inbox.py your-name/support"""

import sys
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, Field

import hub_audit
import system_one


class Ticket(BaseModel):
    team: Literal["billing", "shipping", "technical support"] = Field(description="What is the problem about?")
    refund: bool = Field(description="Does the customer want a refund?")
    amount: float | None = Field(description="How much money is mentioned?")


tickets = pd.read_csv(Path(__file__).with_name("inbox.csv"), skiprows=1, index_col="ticket", parse_dates=["opened"])
seen = tickets.sample(frac=0.7, random_state=0)
unseen = tickets.drop(seen.index)

system_one.wrap("google/flan-t5-large", "support", overwrite=True)
calibrated = system_one.calibrate("support", seen, Ticket, text_column="body", out="calibrated", overwrite=True)
print(system_one.evaluate(calibrated.model, unseen, Ticket, text_column="body"))
print(system_one.predict(calibrated.model, unseen, Ticket, text_column="body"))
print(hub_audit.publish("calibrated", sys.argv[1]).url)  # after `hf auth login`; a new repo is private

"""The noising process and its reversal: schedules, graphs and the loss."""

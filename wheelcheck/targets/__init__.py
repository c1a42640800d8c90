"""What wheels are judged against: policies, and the system libraries behind them."""

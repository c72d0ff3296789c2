"""When a guard fires. The hook and the backtest share this, so it uses the standard library alone."""

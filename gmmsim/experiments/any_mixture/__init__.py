"""Any mixture, learned by likelihood or clustering."""

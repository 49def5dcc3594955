# The whole graph at the smallest sizes that still exercise every stage.
surfaces: {comparison_days: {quick: 1}}
pricers: {market_quotes: 10}
iv_networks: {quick: {days: 4, baseline_steps: 50, steps: 50, hidden: [8]}}

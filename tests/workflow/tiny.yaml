# The whole graph at the smallest sizes that still exercise every stage.
surfaces: {comparison_days: {quick: 1}}
pricers: {market_quotes: 10}
iv_networks: {quick: {days: 4, baseline_steps: 50, steps: 50, hidden: [8]}}
rates:
  cases:
    vasicek_payer: {samples: 256}
    vasicek_bermudan: {presets: []}
    vasicek_barrier: {presets: []}
    trolle_schwartz_payer: {presets: []}
  hedges:
    vasicek_payer: {samples: 256, rebalances: {quick: [2, 4]}}
    vasicek_bermudan: {presets: []}
    vasicek_barrier: {presets: []}
    trolle_schwartz_caplet: {presets: []}
  sizes: {quick: {seeds: 1, network_steps: 20, pricing_pairs: 256, hedge_paths: 64}}
forecast:
  window: 10
  baselines: [forecaster]
  networks: {quick: {volflow: {steps: 2}, forecaster: {steps: 4}}}

# The whole graph at the smallest sizes that still exercise every stage.
sample: {days: 25}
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
surrogates:
  sizes:
    quick:
      barrier: {shards: 2, states: 400, training: {width: 16, depth: 2, steps: 60}}
      asian: {states: 300, training: {width: 16, depth: 2, steps: 60}}
      mesh_level: 3
      paths: 128
      test_contracts: 16
  check_grids: [20, 40]
exotic_studies:
  contracts_per_day: 2
  baseline_steps: 50
  search: {width: [8, 16], depth: [2], learning_rate: [0.01]}
  ablation_shares: [1]

# Every setting, with its default. Your own config.yaml needs only the lines that you change.

seed: 2019 # every random stream derives from it
preset: quick # quick or full: the sizes of training sets and networks
device: auto # where networks train: cpu, cuda, or auto for a GPU where there is one

# Markets. Each folder of data/ is one; with none, the simulated market `sample` runs.
# A market can override any setting from `columns` to `dividend_yield`, and give a `path`:
#   markets: {SPX: {path: /vendor/spx, cleaning: {min_volume: 1}}}
markets: {}
ticker: [] # what `snakemake fetch` gets from Yahoo: one ticker or a list
sample:
  days: 500

# Reading. null means: work it out from the file, or stop with a message.
columns: {} # headings that are not recognised, as {strike: Basispreis, bid: Geld}
price: mid # mid of bid and ask, or last for a file of trades
underlying: null # the ticker to keep where files have several, or to assume where they name none
quote_date: null # for files with no date
quote_time: null # in New York, for files with no time of day; by default the close
timezone: America/New_York # of times that name no zone
date_order: null # month-first or day-first
decimal_mark: null # point or comma
exclude: [] # patterns of files in a market's folder that are not chains

# Cleaning. A dropped quote stays in quotes/ with its reason. null is no limit.
cleaning:
  max_relative_spread: 1.9 # (ask - bid) / mid; 1.9 is an ask 39 times the bid
  min_volume: 0
  max_log_moneyness: null # |ln(strike / spot)|
  min_bid_share: 0.5 # a snapshot with fewer of its contracts quoted is not used
  min_quotes: 2 # nor is one with fewer bids than this

# Contracts and carry. Forwards come from put-call parity; these help where it is weak or absent.
exercise: null # european or american, or by root as {XYZ: european}; by default from the root
settlement: null # am or pm, likewise
treasury: [] # files of Treasury par yields; by default any in data/ with "treasury" in its name
dividends: [] # files with ex_date and amount; by default a market's own dividends.csv
interest_rate: null # a flat rate to expect in place of a Treasury curve, as a decimal
dividend_yield: null # used only on days with no call and put at one strike

# Smiles and surfaces, for every day of every market.
surfaces:
  smoothing: 1.0 # the weight on a smooth density; more gives up quotes for it
  sabr_beta: 1.0 # held fixed in SABR fits
  grid: # of grid.parquet, which the forecasts read
    tenor_days: [7, 14, 30, 45, 60, 91, 182, 365, 730]
    moneyness: [0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 1.0, 1.025, 1.05, 1.1, 1.15, 1.2] # K / F
  comparison_days: {quick: 5, full: 60} # on which all models, Heston too, are scored side by side

# The closed form, the Monte Carlo and the tree, as the report compares them.
pricers:
  paths: 100000
  steps: 1000
  market_quotes: 100 # of each market's latest day

# Networks that learn implied vols, from `days` days up to the last complete month.
# `repeats` counts random splits; `baseline_steps` caps the textbook network's 100 epochs.
iv_networks:
  quick: {days: 100, repeats: 1, baseline_steps: 4100, steps: 1000, hidden: [48, 48, 48]}
  full: {days: 250, repeats: 10, baseline_steps: 100000, steps: 5000, hidden: [96, 96, 96]}

# Rates: differential ML and hedging. Times are years from today, and rates are decimals.
# Add an entry under any heading; `presets: []` turns a case or a hedge off. See docs/rates.md.
rates:
  market: # with a curve file, every model is calibrated, and the cases run on the result
    treasury_yields: null # the curve: par yields in percent, a row a day,
    sofr_rates: null # or par swap rates, likewise,
    discounts: null # or columns tenor and discount
    swaption_vols: null # at the money: columns expiry, tenor and normal_vol_bp
    cap_vols: null # at the money: columns tenor and flat_vol (Black)
    date: null # by default the last day that the files share
    expiries: [1, 10] # the vols that are fitted
    strike_at_par: true # on a calibrated model, in place of each product's own strike
  models: # `curve` is a flat zero rate
    vasicek: {type: vasicek, a: 0.86, b: 0.09, sigma: 0.0148, r0: 0.08, measure: bank_account}
    hull_white: {type: hull_white, a: 0.05, sigma: 0.01, curve: 0.085, measure: bank_account}
    trolle_schwartz: # a stress case, whose variance often reaches zero
      {type: trolle_schwartz, kappa: [0.0553], theta: [0.0582], sigma: [0.3325], rho: [0.4615],
       alpha0: [0.045], alpha1: [0.131], gamma: [0.3341], v0: [0.0582], curve: 0.0832,
       steps_per_year: 64}
    three_factor:
      {type: trolle_schwartz, kappa: [0.2169, 0.5214, 0.834], theta: [1, 1, 1],
       sigma: [0.6586, 1.0212, 1.2915], rho: [0.0035, 0.0011, 0.6951], alpha0: [0, 0.0014, -0.0085],
       alpha1: [0.0037, 0.032, 0.0272], gamma: [0.1605, 1.4515, 0.6568], v0: [1, 1, 1],
       curve: 0.0668, steps_per_year: 32}
  product_defaults: {notional: 1000000, accrual: 0.25, side: payer}
  products: # `strike` is a rate, or par
    caplet: {type: caplet, start: 1, end: 1.25, strike: 0.0871}
    caplet_7: {type: caplet, start: 1, end: 1.25, strike: 0.07}
    digital: {type: digital_caplet, start: 1, end: 1.25, strike: 0.0871}
    asian: {type: average_rate_caplet, start: 0.25, end: 1.25, strike: 0.0871}
    payer: {type: swaption, start: 1, end: 6.25, strike: 0.0871}
    payer_841: {type: swaption, start: 1, end: 6.25, strike: 0.0841}
    bermudan: {type: bermudan_swaption, start: 1, end: 10.25, strike: 0.090835, exercise: [1, 2, 5]}
    barrier:
      {type: barrier_swaption, start: 1, end: 6.25, strike: 0.0871, barrier: 20000, observations: 100}
    butterfly:
      {type: swaption_portfolio, start: 1, end: 6.25, strike: par,
       legs: [{quantity: 1, offset: -0.015}, {quantity: -2}, {quantity: 1, offset: 0.015}]}
    basket:
      {type: basket_option, start: 1, end: 6, strike: par,
       legs: [{quantity: 0.3, end: 1.5}, {quantity: 0.2, end: 2}, {quantity: 0.15, end: 3},
              {quantity: 0.1, end: 4}, {quantity: 0.1}, {quantity: 0.1, end: 8}, {quantity: 0.05, end: 11}]}
  case_defaults:
    presets: [quick, full]
    generator: sobol # or pseudo
    jumps: conditioning # or sigmoid, linear or none
    learners: [regression, differential_regression, network, differential_network]
  cases: # `states` is a range of a one-factor model's state, or years of burn-in
    vasicek_payer: {model: vasicek, product: payer, samples: 1024, states: [-0.02, 0.15]}
    vasicek_bermudan: {model: vasicek, product: bermudan, samples: 4096, states: [-0.02, 0.15]}
    vasicek_barrier: {model: vasicek, product: barrier, samples: 4096, states: [-0.02, 0.15]}
    trolle_schwartz_payer: {model: trolle_schwartz, product: payer_841, samples: 8192, states: 1}
    vasicek_caplet:
      {model: vasicek, product: caplet, samples: 1024, states: [-0.02, 0.15], presets: [full]}
    vasicek_digital:
      {model: vasicek, product: digital, samples: 1024, states: [-0.02, 0.15], presets: [full]}
    hull_white_asian:
      {model: hull_white, product: asian, samples: 1024, states: [-0.04, 0.04], presets: [full]}
    hull_white_butterfly:
      {model: hull_white, product: butterfly, samples: 4096, states: [-0.05, 0.05], presets: [full]}
    three_factor_basket:
      {model: three_factor, product: basket, samples: 8192, states: 1, presets: [full]}
  hedge_defaults:
    {presets: [quick, full], generator: sobol, jumps: conditioning, learner: differential_regression}
  hedges: # the learner is trained anew, on `samples`, at every date
    vasicek_payer:
      {model: vasicek, product: payer, samples: 1024,
       rebalances: {quick: [5, 10, 25, 50, 100], full: [5, 10, 25, 50, 100, 200, 400]}}
    vasicek_bermudan:
      {model: vasicek, product: bermudan, samples: 2048,
       rebalances: {quick: [10, 25, 50, 100], full: [10, 25, 50, 100, 200, 400]}}
    trolle_schwartz_caplet:
      {model: trolle_schwartz, product: caplet_7, samples: 4096,
       rebalances: {quick: [5, 10, 20], full: [5, 10, 25, 50, 100]}}
    vasicek_caplet:
      {model: vasicek, product: caplet, samples: 1024, presets: [full],
       rebalances: {quick: [5, 10, 25, 50, 100], full: [5, 10, 25, 50, 100, 200, 400]}}
    vasicek_barrier:
      {model: vasicek, product: barrier, samples: 1024,
       rebalances: {quick: [2, 5, 10], full: [5, 10, 25, 50, 100]}}
  sizes: # every_network: on each seed and share of the samples, or only on the first whole set
    quick:
      {seeds: 2, sample_shares: [0.0625, 0.25], network_steps: 500, every_network: false,
       reference_pairs: 256, pricing_pairs: 4096, hedge_paths: 1024}
    full:
      {seeds: 10, sample_shares: [0.0625, 0.25], network_steps: 1000, every_network: true,
       reference_pairs: 4096, pricing_pairs: 16384, hedge_paths: 4096}

# Surface forecasts, from each market's grid or from a ready-made history of surfaces.
forecast:
  window: 50 # observed days that a network reads
  horizon: 10 # trading days that it learns to write
  days_ahead: null # trading days to forecast, rolling forward past `horizon`; by default the same
  teacher_forcing: 0.1 # the chance, at each step of training, that the decoder is fed the truth
  temporal_weight: 0.001 # in the loss, on changes from day to day
  spatial_weight: 0.005 # and on the gradient across the grid
  min_quoted_share: 0.5 # a cell is forecast if it lay among the quotes on this share of early days
  warm_up_months: 12 # forecasts from these are not scored
  significance: 0.1 # a model is delivered only if it beats no change with a smaller p-value
  baselines: [forecaster, lstm, lstm_attention] # the networks trained beside ours
  # A network trains for `steps` more at each cut-off, which comes every `refit_months`.
  # `dropout` is that of the self-attention layers, then that between recurrent layers.
  networks:
    quick:
      volflow: {width: 16, layers: 1, heads: 4, dropout: [0, 0], learning_rate: 0.003, batch_size: 32, steps: 12, refit_months: 1}
      forecaster: {width: 32, layers: 1, heads: 4, dropout: [0, 0], learning_rate: 0.005, batch_size: 16, steps: 150, refit_months: 12}
      lstm: {width: 32, layers: 1, heads: 1, dropout: [0, 0], learning_rate: 0.005, batch_size: 16, steps: 100, refit_months: 12}
    full:
      volflow: {width: 32, layers: 2, heads: 4, dropout: [0.1, 0.1], learning_rate: 0.002, batch_size: 32, steps: 24, refit_months: 1}
      forecaster: {width: 512, layers: 3, heads: 4, dropout: [0.5, 0.2], learning_rate: 0.00004, batch_size: 64, steps: 40, refit_months: 12}
      lstm: {width: 64, layers: 2, heads: 1, dropout: [0, 0.2], learning_rate: 0.002, batch_size: 32, steps: 120, refit_months: 12}
  search: # `snakemake forecast_search` tries every combination; [] leaves a setting as above
    network: volflow_network # or one of the baselines
    grid:
      window: [20, 50]
      width: [16, 32]
      layers: []
      learning_rate: []
      teacher_forcing: [0.1, 0.5]
      temporal_weight: [0.001, 0.01]
      spatial_weight: [0.005, 0.05]

# Heston fits, to the implied vols of out-of-the-money quotes.
heston:
  quotes:
    min_days: 7
    max_days: 730
    max_deviations: 1.7 # |ln(strike / forward)| over the quote's vol times sqrt(t)
  prior: # for days whose expiries are all short, and so cannot tell kappa from theta
    kappa: 3.0
    strength: 0.4 # 0 is a free fit
    below_years: 0.5

# Neural pricers for barrier and Asian options.
surrogates:
  domain: # [lowest, highest]; from v0 down, widened in coarse steps to hold a market's fits
    t: [0.019, 2.01] # years
    strike_over_spot: [0.5, 1.5]
    barrier_over_spot: [0.5, 1.5]
    n_fixings: [1, 734]
    v0: [0.0049, 0.64]
    kappa: [0.25, 20]
    theta: [0.01, 0.36]
    xi: [0.1, 3]
    rho: [-0.95, 0]
    feller: [0.04, 10000] # 2 kappa theta / xi^2
    rate: [-0.01, 0.07]
    dividend_yield: [0, 0.05]
  sizes:
    quick:
      barrier:
        shards: 2 # jobs that make the labels
        states: 12000 # sets of Heston parameters, each with one solve and 36 labels
        training: {width: 64, depth: 4, steps: 6000, batch_size: 512, learning_rate: 0.006, differential_weight: 0.3}
      asian:
        shards: 1
        states: 6000
        training: {width: 48, depth: 4, steps: 3000, batch_size: 384, learning_rate: 0.01, differential_weight: 0.3}
      mesh_level: 4 # of the barriers' labels; the time grows as its cube
      paths: 1024 # of the Asians' labels
      label_threads: 1
      test_contracts: 400 # of each product, priced exactly on the market's fits
    full:
      barrier:
        shards: 8
        states: 64000
        training: {width: 96, depth: 5, steps: 30000, batch_size: 512, learning_rate: 0.004, differential_weight: 0.3}
      asian:
        shards: 2
        states: 20000
        training: {width: 64, depth: 4, steps: 8000, batch_size: 512, learning_rate: 0.006, differential_weight: 0.3}
      mesh_level: 4
      paths: 2048
      label_threads: 2
      test_contracts: 2000
  check_grids: [100, 200] # spot nodes of the QuantLib grids that check our exact pricers

# The targets `exotic_study` and `surrogate_search`.
exotic_studies:
  training_days: 100 # the paper's network learns from the first so many, or a third of the history
  retrain_every: 100
  contracts_per_day: 24 # drawn from the paper's grids
  baseline_steps: 20000
  search: # a job for each combination and product
    width: [48, 96]
    depth: [3, 5]
    learning_rate: [0.003, 0.01]
    differential_weight: [0.3]
  ablation_shares: [0.03, 0.2, 1] # of the training set, with and without differential labels

report:
  explorer_days: 40 # that a reader can pick from: the last week, and others spread over the history

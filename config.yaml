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

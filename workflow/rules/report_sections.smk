# The sections of the report, in the order that a reader meets them, and what the manifest records.

from volflow.app.manifest import package_versions, workflow_digest
from volflow.app.reruns import templates_digest

CHAIN_STAGES = [
    "surfaces",
    "explorer",
    "calibrations",
    "quotes",
    "surrogates",
    "prices",
    "iv_networks",
]
MARKET_SECTIONS = {
    market: [
        f"results/report/markets/{market}/{stage}"
        for stage in CHAIN_STAGES * (market in MARKETS) + ["forecast"]
    ]
    for market in FORECAST_MARKETS
}
SHARED_SECTIONS = [f"results/report/{stage}" for stage in ("pricers", "exact_pricers", "rates")]

# The inputs that no market's index covers.
SIDE_FILES = [str(path) for path in RATES.market.files.values()] + [
    file
    for name, market in MARKET.items()
    for kind, files in market.inputs().items()
    for file in files
    if kind != "chains" or name not in MARKETS
]

# What the rules of the surface stages share.


def fit_settings(market):
    return {
        "smoothing": SETTINGS.surfaces.smoothing,
        "sabr_beta": SETTINGS.surfaces.sabr_beta,
        "trades": MARKET[market].settings.price == "last",
    }


def surface_results(market):
    names = ["smiles", "smile_fits", "surfaces", "grid.parquet", "vix.parquet", "smile_scores.csv"]
    return expand(f"{MARKET_DIR}/{{name}}", market=market, name=names)

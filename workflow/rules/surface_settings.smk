# What the rules of the surface stages share.

IV_NETWORK = SETTINGS.iv_networks.at(SETTINGS.preset)
IV_NETWORK_DIR = f"{MARKET_DIR}/.work/iv_networks"


def fit_settings(market):
    return {
        "smoothing": SETTINGS.surfaces.smoothing,
        "sabr_beta": SETTINGS.surfaces.sabr_beta,
        "trades": MARKET[market].settings.price == "last",
    }


def current_iv_study(wildcards):
    digest = checkpoints.sample_iv_quotes.get(market=wildcards.market).output.digest
    return f"{IV_NETWORK_DIR}/studies/{Path(digest).read_text()}"


def next_market(market):
    """The one to test this market's networks on, as a list that is empty if there is no other."""
    place = MARKETS.index(market)
    return (MARKETS[place + 1 :] + MARKETS[:place])[:1]

"""volflow: from raw option chains to implied vols, Heston fits, neural pricers and a report."""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/market_files.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/market.smk"
include: "workflow/rules/surface_settings.smk"
include: "workflow/rules/surfaces.smk"
include: "workflow/rules/primer.smk"
include: "workflow/rules/rates_settings.smk"
include: "workflow/rules/rates.smk"
include: "workflow/rules/forecast_files.smk"
include: "workflow/rules/forecast.smk"


rule vols:
    input:
        [vol_results(market) for market in MARKETS],


rule surfaces:
    input:
        expand(rules.publish_surfaces.output, market=MARKETS),
        expand(rules.draw_surfaces.output, market=MARKETS),


rule pricers:
    input:
        rules.compare_pricers.output,
        expand(rules.check_market_prices.output, market=MARKETS),


rule iv_networks:
    input:
        expand(rules.score_iv_networks.output, market=MARKETS),


rule rates:
    input:
        rules.draw_rates.output,


rule forecasts:
    input:
        expand(rules.forecast_surfaces.output, market=FORECAST_MARKETS),
        expand(rules.draw_forecast.output, market=FORECAST_MARKETS),


rule forecast_search:
    input:
        expand(rules.rank_forecasters.output, market=FORECAST_MARKETS),

"""volflow: from raw option chains to implied vols, Heston fits, neural pricers and a report."""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/market_files.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/market.smk"
include: "workflow/rules/surface_settings.smk"
include: "workflow/rules/surfaces.smk"


rule vols:
    input:
        [vol_results(market) for market in MARKETS],


rule surfaces:
    input:
        [surface_results(market) for market in MARKETS],

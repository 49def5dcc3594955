"""volflow: from raw option chains to implied vols, Heston fits, neural pricers and a report."""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"

# Snapshots from Yahoo, on request.
#
# Snakemake deletes a job's outputs before it runs and when it fails, and a past chain cannot be
# fetched again. So this rule declares none, which also makes it run every time it is asked for.


rule fetch:
    log:
        "results/logs/fetch.log",
    localrule: True  # compute nodes seldom reach the internet
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=60,
    params:
        recipe=lambda wildcards: recipe(
            "fetch",
            tickers=SETTINGS.ticker,
            data=DATA,
            min_bid_share=SETTINGS.cleaning.min_bid_share,
        ),
    script:
        "../../scripts/fetch.py"

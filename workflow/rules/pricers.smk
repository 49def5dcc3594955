# The pricers against each other and QuantLib: on textbook cases, and on each market.


rule compare_pricers:
    input:
        history=HISTORY,
    output:
        prices="results/pricers/textbook.csv",
        convergence="results/pricers/convergence.csv",
        section=figures("pricers"),
    log:
        "results/logs/compare_pricers.log",
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=memory(800),
        runtime=10,
    params:
        recipe=lambda wildcards: recipe(
            "compare_pricers",
            seed=SETTINGS.seed,
            paths=SETTINGS.pricers.paths,
            steps=SETTINGS.pricers.steps,
        ),
    script:
        "../../scripts/compare_pricers.py"


rule check_market_prices:
    input:
        vols=rules.publish_vols.output.vols,
        surfaces=rules.publish_surfaces.output.surfaces,
        levels=rules.publish_surfaces.output.levels,
    output:
        parity=f"{MARKET_DIR}/parity.parquet",
        prices=f"{MARKET_DIR}/pricer_checks.parquet",
        section=figures("prices", market="{market}"),
    log:
        "results/logs/check_market_prices/{market}.log",
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=10,
    params:
        recipe=lambda wildcards: recipe(
            "check_market_prices", seed=SETTINGS.seed, **dict(SETTINGS.pricers)
        ),
    script:
        "../../scripts/check_market_prices.py"


rule check_exact_pricers:
    input:
        history=HISTORY,
    output:
        checks="results/pricers/exotics.csv",
        section=directory("results/report/exact_pricers"),
    log:
        "results/logs/check_exact_pricers.log",
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=10,
    params:
        recipe=lambda wildcards: recipe(
            "check_exact_pricers", grids=SETTINGS.surrogates.check_grids, seed=SETTINGS.seed
        ),
    script:
        "../../scripts/check_exact_pricers.py"

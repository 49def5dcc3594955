# Neural pricers for barrier and Asian options.
#
# Labels and networks lie in a folder named by their domain, and depend on no market's files. So a
# new day trains nothing unless its fit widens the domain, and markets can share a network.


wildcard_constraints:
    domain="[^/]+",
    product="barrier|asian",
    shard=r"\d+",


checkpoint choose_domain:
    input:
        fits=rules.publish_fits.output.fits,
    output:
        domain=f"{MARKET_DIR}/surrogate_domain.txt",
    log:
        "results/logs/choose_domain/{market}.log",
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        runtime=10,
    params:
        recipe=lambda wildcards: recipe("choose_domain", domain=SETTINGS.surrogates.domain),
    script:
        "../../scripts/choose_domain.py"


rule label_contracts:
    input:
        history=HISTORY,
    output:
        labels=f"{DOMAIN_DIR}/labels/{{shard}}.parquet",
    log:
        "results/logs/label_contracts/{domain}/{product}/{shard}.log",
    conda:
        "../../envs/base.yaml"
    threads: SURROGATES.label_threads
    resources:
        mem_mb=memory(1500),
        runtime=30,
    params:
        recipe=label_recipe,
    script:
        "../../scripts/label_contracts.py"


rule train_surrogate:
    input:
        labels=label_shards,
    output:
        model=f"{DOMAIN_DIR}/model.safetensors",
        costs=f"{DOMAIN_DIR}/costs.csv",
    log:
        "results/logs/train_surrogate/{domain}/{product}.log",
    priority: 1  # the longest job: others can run beside it
    conda:
        "../../envs/torch.yaml"
    threads: 1
    resources:
        mem_mb=memory(4000),
        runtime=120,
    params:
        recipe=training_recipe("train_surrogate", domain=SETTINGS.surrogates.domain),
    script:
        "../../scripts/train_surrogate.py"


rule score_surrogates:
    input:
        fits=rules.publish_fits.output.fits,
        domain=rules.choose_domain.output.domain,  # or Snakemake would not check that it is current
        models=in_domain("model.safetensors"),
    output:
        models=expand(
            f"{MARKET_DIR}/surrogates/{{product}}.safetensors",
            product=PRODUCTS,
            allow_missing=True,
        ),
        scores=f"{MARKET_DIR}/surrogate_scores.csv",
        tests=f"{MARKET_DIR}/surrogate_tests.parquet",
        section=figures("surrogates", market="{market}"),
    log:
        "results/logs/score_surrogates/{market}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 2
    resources:
        mem_mb=memory(1500),
        runtime=30,
    params:
        recipe=lambda wildcards: recipe(
            "score_surrogates", contracts=SURROGATES.test_contracts, seed=SETTINGS.seed
        ),
    script:
        "../../scripts/score_surrogates.py"

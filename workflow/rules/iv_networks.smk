# The networks that learn implied vols.
#
# Their folder is named by a digest of their quotes. So training can treat the quotes as ancient, and
# a new day trains nothing until it passes a calendar cut-off.


checkpoint sample_iv_quotes:
    input:
        vols=rules.publish_vols.output.vols,
        surfaces=rules.publish_surfaces.output.surfaces,
        levels=rules.publish_surfaces.output.levels,
    output:
        quotes=f"{IV_NETWORK_DIR}/quotes.parquet",
        digest=f"{IV_NETWORK_DIR}/digest.txt",
    log:
        "results/logs/sample_iv_quotes/{market}.log",
    conda:
        "../../envs/base.yaml"
    threads: 1
    resources:
        mem_mb=memory(2000),
        runtime=10,
    params:
        recipe=lambda wildcards: recipe("sample_iv_quotes", days=IV_NETWORK.days),
    script:
        "../../scripts/sample_iv_quotes.py"


rule train_iv_networks:
    input:
        quotes=ancient(f"{IV_NETWORK_DIR}/quotes.parquet"),
        history=HISTORY,
    output:
        study=directory(f"{IV_NETWORK_DIR}/studies/{{digest}}"),
    log:
        "results/logs/train_iv_networks/{market}/{digest}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 1
    resources:
        mem_mb=memory(2000),
        runtime=120,
    params:
        recipe=lambda wildcards: recipe(
            "train_iv_networks",
            sizes=IV_NETWORK.model_dump(exclude={"days", "repeats"}),
            fit=fit_settings(wildcards.market),
            repeats=IV_NETWORK.repeats,
            seed=SETTINGS.seed,
            device=SETTINGS.device,
        ),
    script:
        "../../scripts/train_iv_networks.py"


rule score_iv_networks:
    input:
        study=current_iv_study,
        quotes=rules.sample_iv_quotes.output.quotes,
        other=lambda wildcards: expand(
            f"{IV_NETWORK_DIR}/quotes.parquet", market=next_market(wildcards.market)
        ),
    output:
        results=directory(f"{MARKET_DIR}/iv_networks"),
        section=figures("iv_networks", market="{market}"),
    log:
        "results/logs/score_iv_networks/{market}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 1
    resources:
        mem_mb=memory(1500),
        runtime=10,
    params:
        recipe=lambda wildcards: recipe(
            "score_iv_networks",
            fit=fit_settings(wildcards.market),
            other=next_market(wildcards.market),
        ),
    script:
        "../../scripts/score_iv_networks.py"

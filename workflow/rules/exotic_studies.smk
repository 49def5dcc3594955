# On request: the method of Briciu's paper as a baseline, a hyperparameter search, and an ablation.


rule replay_paper:
    input:
        fits=rules.publish_fits.output.fits,
        model=f"{MARKET_DIR}/surrogates/{{product}}.safetensors",
    output:
        errors=f"{STUDY_DIR}/{{product}}_through_time.csv",
    log:
        "results/logs/replay_paper/{market}/{product}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 2
    resources:
        mem_mb=memory(2000),
        runtime=120,
    params:
        recipe=lambda wildcards: recipe(
            "replay_paper",
            study=SETTINGS.exotic_studies.model_dump(exclude={"search", "ablation_shares"}),
            seed=SETTINGS.seed,
        ),
    script:
        "../../scripts/replay_paper.py"


rule try_surrogate:
    input:
        labels=label_shards,
    output:
        score=f"{DOMAIN_DIR}/trials/{{trial}}.csv",
    log:
        "results/logs/try_surrogate/{domain}/{product}/{trial}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 1
    resources:
        mem_mb=memory(4000),
        runtime=120,
    params:
        recipe=surrogate_trial_recipe,
    script:
        "../../scripts/try_surrogate.py"


rule rank_surrogates:
    input:
        domain=rules.choose_domain.output.domain,
        trials=in_domain(*[f"trials/{trial}.csv" for trial in SURROGATE_SEARCH]),
    output:
        ranking=f"{STUDY_DIR}/search.csv",
        winner=f"{STUDY_DIR}/winner.yaml",
    log:
        "results/logs/rank_surrogates/{market}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 1
    resources:
        mem_mb=memory(500),
        runtime=10,
    params:
        recipe=lambda wildcards: recipe("rank_surrogates", preset=SETTINGS.preset),
    script:
        "../../scripts/rank_surrogates.py"


rule draw_exotic_study:
    input:
        fits=rules.publish_fits.output.fits,
        models=rules.score_surrogates.output.models,
        costs=in_domain("costs.csv"),
        ablation=in_domain(*[f"trials/{trial}.csv" for trial in ABLATION]),
        errors=expand(rules.replay_paper.output.errors, product=PRODUCTS, allow_missing=True),
    output:
        ablation=f"{STUDY_DIR}/ablation.csv",
        economy=f"{STUDY_DIR}/economy.csv",
        section=directory(f"{STUDY_DIR}/figures"),
        page=f"{STUDY_DIR}/study.html",
    log:
        "results/logs/draw_exotic_study/{market}.log",
    conda:
        "../../envs/torch.yaml"
    threads: 1
    resources:
        mem_mb=memory(1500),
        runtime=20,
    params:
        recipe=lambda wildcards: recipe(
            "draw_exotic_study",
            templates=templates_digest(),
            simulated=is_simulated(wildcards.market),
            seed=SETTINGS.seed,
        ),
    script:
        "../../scripts/draw_exotic_study.py"

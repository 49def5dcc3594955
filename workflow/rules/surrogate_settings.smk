# What the rules of the exotic pricers share.

from volflow.learning.search import expand_grid

PRODUCTS = ["barrier", "asian"]
SURROGATES = SETTINGS.surrogates.sizes.at(SETTINGS.preset)
DOMAIN_DIR = "results/surrogates/{domain}/{product}"
STUDY_DIR = f"{MARKET_DIR}/exotic_study"

SURROGATE_SEARCH = expand_grid(dict(SETTINGS.exotic_studies.search))
ABLATION = expand_grid(
    {"share": SETTINGS.exotic_studies.ablation_shares, "differential": [False, True]}
)


def product_sizes(wildcards):
    return getattr(SURROGATES, wildcards.product)


def label_shards(wildcards):
    shards = range(product_sizes(wildcards).shards)
    folder = DOMAIN_DIR.format(domain=wildcards.domain, product=wildcards.product)
    return [f"{folder}/labels/{shard}.parquet" for shard in shards]


def in_domain(*names, products=PRODUCTS):
    """An input function: these files of each product, in the domain that the market needs."""

    def files(wildcards):
        chosen = checkpoints.choose_domain.get(market=wildcards.market).output.domain
        domain = Path(chosen).read_text()
        return expand(f"{DOMAIN_DIR}/{{name}}", domain=domain, product=products, name=names)

    return files


def label_recipe(wildcards):
    sizes = product_sizes(wildcards)
    return recipe(
        "label_contracts",
        domain=SETTINGS.surrogates.domain,
        states=-(-sizes.states // sizes.shards),
        effort={"mesh_level": SURROGATES.mesh_level, "paths": SURROGATES.paths},
        seed=SETTINGS.seed,
    )


def training_recipe(script, **settings):
    return lambda wildcards: recipe(
        script,
        training=product_sizes(wildcards).training,
        seed=SETTINGS.seed,
        device=SETTINGS.device,
        **settings,
    )


def surrogate_trial_recipe(wildcards):
    changes = (SURROGATE_SEARCH | ABLATION)[wildcards.trial]
    return training_recipe("try_surrogate", changes=changes)(wildcards)

# `code` is left out: each rule's `recipe` param holds a digest that also covers what it imports.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
scheduler: greedy

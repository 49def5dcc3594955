# Every setting, with its default. Your own config.yaml needs only the lines that you change.

seed: 2019 # every random stream derives from it
preset: quick # quick or full: the sizes of training sets and networks
device: auto # where networks train: cpu, cuda, or auto for a GPU where there is one
